/* The estimator turns cells into events. What a sample stands for depends on its thread and
 * function, and never on a query, so estimates add up alike in every view and selection. */
#pragma once

#include "samptop/estimate/schema.h"
#include "samptop/estimate/span_stats.h"
#include "samptop/estimate/tally.h"

/* A cell's part in one channel. */
struct channel_share {
	uint32_t channel;
	struct tally tally;
};

/* What a cell tells of every channel, even of those that it does not count for. */
enum watch_bit {
	/* The channel was being collected where and when the cell's samples were taken. */
	WATCH_COLLECTED = 1,
	/* It had a counter at that moment. */
	WATCH_COUNTING = 2,
};

/* Watch bits are packed into words, so that the union over a row's cells is a bitwise or. */
enum { WATCH_CHANNELS_PER_WORD = 16 };

static inline size_t watch_word_count(const struct schema *schema)
{
	return (schema->channels.count + WATCH_CHANNELS_PER_WORD - 1) / WATCH_CHANNELS_PER_WORD;
}

static inline unsigned watch_bits_of(const uint32_t *words, size_t channel)
{
	return words[channel / WATCH_CHANNELS_PER_WORD] >> channel % WATCH_CHANNELS_PER_WORD * 2 &
	       3;
}

struct cell_estimate {
	const struct channel_share *shares;
	size_t share_count;
	const uint32_t *watch_bits;
};

/* What a query never splits between rows. Those are then surer than their samples. */
struct row_grain {
	/* Accounts from this scope on. */
	enum account_scope accounts;
	/* A thread's samples in one function, unless they differ in their stacks. */
	bool functions;
};

struct estimator;

/* Gets each interval that was added, in order, once its cells can be estimated. */
typedef void estimator_visitor(void *context, const struct interval *interval);

/* Borrows the schema, and adds to `stats`. Once `cancelled` (which may be NULL) is set, it soon
 * stops working and visiting. */
struct estimator *estimator_new(const struct schema *schema, struct span_stats *stats,
				struct row_grain whole, const atomic_bool *cancelled,
				estimator_visitor *visit, void *context);
/* Intervals come oldest first. Each is held until a few of its neighbours have come too. */
void estimator_add(struct estimator *estimator, struct interval *interval);
/* Visits the intervals that it holds, as before a gap. */
void estimator_flush(struct estimator *estimator);
/* Flushes, completes the stats, and frees the estimator. */
void estimator_finish(struct estimator *estimator);
/* For the visitor: a cell of its interval, by index. Valid until the next call. NULL if the cell
 * counts for nothing. */
const struct cell_estimate *estimator_cell(struct estimator *estimator, size_t index);
