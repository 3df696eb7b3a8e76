/* What --from and --to mean on a timeline. */
#pragma once

#include "samptop/base/moment.h"
#include "samptop/model/timeline.h"

/* Zeroed, it is all the time. */
struct time_range {
	struct moment from, to;
};

/* Fails unless some interval lies there. `name` is the timeline's. */
bool time_range_span(const struct time_range *range, struct timeline *timeline, const char *name,
		     struct span *span, struct error *err);
