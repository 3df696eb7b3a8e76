/* What a stretch of a timeline adds to the counters. */
#pragma once

#include "counters.h"
#include "samptop/model/timeline.h"

void metrics_add(struct counters *counters, struct timeline *timeline, struct span span,
		 bool with_functions);
