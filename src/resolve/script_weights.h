/* Lets a script's instant samples stand in for its ordinary ones.
 *
 * The ordinary samples of a thread say how many events it had in an interval, and its instant
 * samples divide those. So totals are as they would be without this, and bounds rest on the samples
 * that were really read. Where there is no instant sample, the ordinary ones stay, as not read. */
#pragma once

#include "cell_table.h"

struct script_cell {
	struct cell cell;
	uint32_t pid, tid, read_pid;
};

/* Starts zeroed. */
struct script_weights {
	/* Of one sample each. An ordinary one has a weight; an instant one has the index of an
	 * event for its lane. */
	VEC(struct script_cell) ordinary, instant;
};

void script_weights_deinit(struct script_weights *weights);
/* Moves the samples that count into the table. With `share`, the threads of a process that have
 * few samples count as one, or most of theirs would stay. */
void script_weights_settle(struct script_weights *weights, const struct plan *plan, bool share,
			   struct cell_table *cells);
