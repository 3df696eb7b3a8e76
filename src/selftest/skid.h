/* Measures skid. The uncached chase's misses, and nearly all its time, are one instruction's. */
#pragma once

#include "samptop/model/timeline.h"
#include "samptop/selftest/verdicts.h"

/* Fills in the numbers for an event. False if the span has too few of its samples. */
bool skid_measure(struct selftest_skid *skid, const char *event, struct timeline *timeline,
		  struct span span);
