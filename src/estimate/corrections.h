/* The corrections for every cell of a block, found thread by thread and function by function. */
#pragma once

#include "lane_channels.h"
#include "multiplexing.h"

/* Timer against reference so far, to turn cycles into time. It lasts from block to block. */
struct clock_rate {
	double timer_ns, cycles;
};

struct cell_corrections {
	/* One for each channel of the cell's lane. */
	const struct correction *by_share;
	/* Its thread's, where the reference is no timer. */
	double ns_per_cycle;
};

struct corrections;

/* Adds the block to `rate`. If `cancelled` gets set, the result is only good for freeing. */
struct corrections *corrections_new(const struct block *block, const struct lane_channels *lanes,
				    struct clock_rate *rate, const atomic_bool *cancelled);
void corrections_free(struct corrections *corrections);
/* For a cell on a CPU that the block watched. */
struct cell_corrections corrections_of_cell(const struct corrections *corrections, size_t interval,
					    size_t cell);
