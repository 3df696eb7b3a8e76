/* What each of a block's samples stands for. That depends on its thread and function, and never
 * on the query, so estimates add up alike in every view and under every selection. */
#pragma once

#include "correct.h"
#include "tally.h"

/* A cell's part in one channel. */
struct portion {
	uint32_t channel;
	struct tally tally;
};

/* A presence is two bits per channel. The first says that the channel was being collected where
 * and when a sample was taken, the second that it had a counter at that moment. */
static inline size_t presence_words(const struct schema *schema)
{
	return (schema->channels.count + 31) / 32;
}

enum presence_bit { PRESENCE_COLLECTED = 1, PRESENCE_WATCHED = 2 };

static inline unsigned presence_bits(const uint64_t *presence, size_t channel)
{
	return presence[channel / 32] >> channel % 32 * 2 & 3;
}

/* Valid until the next cell is weighed. */
struct weighed_cell {
	const struct portion *portions;
	size_t portion_count;
	const uint64_t *presence;
};

/* Timer against reference so far, to turn cycles into time. It lasts from block to block. */
struct clock_rate {
	double timer_ns, cycles;
};

struct weights;

/* Borrows the block, which is prepared. */
struct weights *weights_new(const struct block *block, struct clock_rate *rate);
void weights_free(struct weights *weights);
/* False for a cell that counts for nothing. */
bool weights_weigh(struct weights *weights, size_t interval, size_t index,
		   struct weighed_cell *out);
