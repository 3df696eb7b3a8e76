/* A baseline: a window that is kept for comparing, after history or its result has moved on. */
#pragma once

#include "samptop/model/timeline.h"

/* Counts by thread, place and event that a baseline may hold: 56 MB. */
enum { BASELINE_MAX_CELLS = 2000000 };

struct baseline {
	/* Holds the span's intervals, and no others. */
	struct timeline timeline;
	struct span span;
	VEC(struct interval *) intervals;
	size_t cell_count;
};

/* NULL if the span is empty or too big. */
struct baseline *baseline_new(struct timeline *timeline, struct span span, struct error *err);
void baseline_free(struct baseline *baseline);
