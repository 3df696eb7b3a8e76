/* Closes the waiters' timesheets at the end of an interval, and turns them into its cells. */
#pragma once

#include "samptop/wait/poller.h"
#include "samptop/wait/throttling.h"
#include "stack_table.h"
#include "waiters.h"

struct wait_closing {
	struct waiters *waiters;
	struct wait_places *places;
	struct stack_table *stacks;
	struct throttling *throttling;
	/* Is told of the threads that samples have found running, if it may not know. */
	struct poller *poller;
	uint64_t end_ns; /* on the clock of the looks */
};

/* For an interval that has all its other cells, and the lane for waits. */
void wait_cells_add(const struct wait_closing *closing, struct interval *interval);
