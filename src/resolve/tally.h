/* The cells of the interval that is under way. */
#pragma once

#include "samptop/model/interval.h"
#include "tasks.h"

struct tally {
	struct keyset entries;
};

void tally_init(struct tally *tally);
void tally_deinit(struct tally *tally);
/* `source` is that of the sampled process. */
void tally_add(struct tally *tally, const struct cell *cell, uint32_t source);
/* Makes unknown what is in doubt. `cut_stack` replaces the stacks that have user frames. */
void tally_retract(struct tally *tally, struct doubt doubt, struct names *names,
		   uint32_t cut_stack);
/* Gives the cells to an interval, and starts again. */
void tally_finish(struct tally *tally, struct interval *interval);
