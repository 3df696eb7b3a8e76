/* What each of a block's samples stands for. That depends on its thread and function, and never
 * on the query, so estimates add up alike in every view and under every selection. */
#pragma once

#include "assay.h"
#include "tally.h"

/* A cell's part in one channel. */
struct portion {
	uint32_t channel;
	struct tally tally;
};

/* Valid until the next cell is weighed. */
struct weighed_cell {
	const struct portion *portions;
	size_t portion_count;
	const uint64_t *presence;
};

struct weights {
	const struct block *block;
	struct routes routes;
	/* NULL if nothing needs correcting. */
	const struct assay *assay;
	struct portion *portions;
};

/* Borrows the block, which is prepared, and the memo. Adds the block to `rate`. */
void weights_init(struct weights *weights, const struct block *block, struct memo *memo,
		  struct clock_rate *rate);
void weights_deinit(struct weights *weights);
/* False for a cell that counts for nothing. */
bool weights_weigh(struct weights *weights, size_t interval, size_t index,
		   struct weighed_cell *out);
