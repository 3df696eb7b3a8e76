/* Gives the events that ended tasks left in unfinished periods back to those tasks' cells.
 *
 * Without whole CPUs each task begins each period afresh, and the last one yields no sample. In a
 * short task that is much of the whole, and another share for each event, which would skew ratios.
 */
#pragma once

#include "samptop/model/interval.h"

/* Events that have found no cell yet, as when a SAV is longer than every task. They wait for the
 * samples that a shorter one brings. Starts zeroed. */
struct unfinished_carry {
	struct plan *plan;
	struct carried_events {
		double events;
		/* The longest SAV under which they came, and when they are given up. */
		uint64_t sav, until_ns;
	} lanes[PLAN_MAX_LANES];
};

/* For each interval in turn, once it has its cells and before it is shared. */
void unfinished_place(struct unfinished_carry *carry, struct interval *interval);
void unfinished_carry_deinit(struct unfinished_carry *carry);
