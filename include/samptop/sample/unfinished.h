/* Gives the events that ended tasks left in unfinished periods back to those tasks' cells.
 *
 * Without whole CPUs each task begins each period afresh, and the last one yields no sample. In a
 * short task that is much of the whole, and another share for each event, which would skew ratios.
 */
#pragma once

#include "samptop/model/interval.h"

/* Events that found no cell in the last interval. Starts zeroed. */
struct unfinished_carry {
	struct plan *plan;
	double events[PLAN_MAX_LANES];
};

/* For each interval in turn, once it has its cells and before it is shared. */
void unfinished_place(struct unfinished_carry *carry, struct interval *interval);
void unfinished_carry_deinit(struct unfinished_carry *carry);
