/* Makes the cells of the function `[not sampled]`. */
#pragma once

#include "samptop/model/interval.h"
#include "stack_table.h"

/* For an interval that has its names and cells. */
struct not_sampled {
	struct interval *interval;
	struct stack_table *stacks;
	VEC(struct cell) cells;
	/* 0 until they are needed. */
	uint32_t location, stack;
};

/* Returns the number that a cell gives for it. */
uint32_t interval_add_account(struct interval *interval, const struct account *account);

/* `cell` has its task, CPU, lane and account. */
void not_sampled_add(struct not_sampled *added, struct cell cell);
/* For the samples that were lost where too few were taken to stand in for them. They only raise
 * the bounds unless they are `selected`, or if their lane is among `accounted`, a flag each. */
void not_sampled_add_losses(struct not_sampled *added, bool selected, const bool *accounted);
/* Gives the cells to the interval. */
void not_sampled_finish(struct not_sampled *added);
