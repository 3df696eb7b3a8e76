/* What a self-test found. Texts are safe, and tell nothing of the user or of other processes. */
#pragma once

#include <stdbool.h>

#include "samptop/base/vec.h"
#include "samptop/model/event.h"

enum verdict { VERDICT_RIGHT, VERDICT_WRONG, VERDICT_UNAVAILABLE, VERDICT_COUNT };

/* One event or ratio under one load. Unknown numbers are NAN. */
struct selftest_check {
	/* Empty unless cores differ. */
	char pmu[PMU_NAME_SIZE];
	bool rotated;
	char *name;
	/* Both NULL if nothing was run. An event's unit is "per step" or "of CPU time". */
	const char *load, *unit;
	/* A healthy machine gives from `least` to `most`, which may be infinite. */
	double expected, least, most, measured;
	enum verdict verdict;
	/* May be NULL, unless it is unavailable. */
	char *why;
};

/* How many instructions past their cause an event's samples land. */
struct selftest_skid {
	char pmu[PMU_NAME_SIZE];
	char *event;
	uint64_t samples;
	unsigned median, ninetieth;
};

struct selftest_verdicts {
	VEC(struct selftest_check) checks;
	VEC(struct selftest_skid) skids;
};

void selftest_verdicts_deinit(struct selftest_verdicts *verdicts);
size_t selftest_count(const struct selftest_verdicts *verdicts, enum verdict verdict);
