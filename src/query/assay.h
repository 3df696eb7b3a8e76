/* An assay: the estimator's corrections for every cell of a block, found thread by thread and
 * function by function. */
#pragma once

#include "correct.h"
#include "routes.h"

/* Timer against reference so far, to turn cycles into time. It lasts from block to block. */
struct clock_rate {
	double timer_ns, cycles;
};

struct placed_cell {
	/* Its thread's number, and the first of its corrections. */
	uint32_t thread, corrections;
};

struct assay {
	/* One per cell, through all intervals. */
	struct placed_cell *cells;
	size_t first_cells[BLOCK_MAX_INTERVALS + 1];
	/* For each cell in turn, one per channel of its route. */
	struct correction *corrections;
	/* By thread: nanoseconds per cycle. */
	float *units;
	/* With this block's added. */
	struct clock_rate rate;
};

void assay_init(struct assay *assay, const struct block *block, const struct routes *routes,
		struct clock_rate rate);
/* Leaves it zeroed, and takes a zeroed one too. */
void assay_deinit(struct assay *assay);
