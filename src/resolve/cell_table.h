/* The cells of the interval that is under way. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/model/interval.h"
#include "stack_table.h"
#include "tasks.h"

struct cell_table {
	struct keyset cells, stale_reads;
	/* Goes up with each stale read, and keeps the samples before it from those after. */
	uint64_t epoch;
};

void cell_table_init(struct cell_table *table);
void cell_table_deinit(struct cell_table *table);
/* `read_pid` is the process whose read told of the sampled one; 0 if records told all. */
void cell_table_add(struct cell_table *table, const struct cell *cell, uint32_t read_pid);
/* Makes unknown what the read told of the samples so far. */
void cell_table_undo(struct cell_table *table, struct stale_read read);
/* Gives the cells to an interval that has its names, and starts again. */
void cell_table_finish(struct cell_table *table, struct interval *interval,
		       struct stack_table *stacks);
