/* From a row's tallies to its estimates and ratios, with their marks and 95% bounds. */
#pragma once

#include "samptop/estimate/schema.h"
#include "samptop/estimate/span_stats.h"
#include "samptop/estimate/tally.h"
#include "samptop/estimate/value.h"

/* 95% bounds lie so many standard deviations from an estimate. */
#define Z_95 1.96

/* How much further they lie if the deviation is itself estimated, with so many degrees of freedom,
 * from 1 up: Student's quantile over the normal one, to about 1%. */
static inline double student_widening(double freedom)
{
	return 1 + (1.21 + (1.44 + (1.3 + 1.53 / freedom) / freedom) / freedom) / freedom;
}

/* Some of a row's samples in one channel. */
struct row_total {
	/* Else the event was not collected where and when the row ran, and nothing else is set. */
	bool known;
	/* The row was seen to run while the event had a counter. */
	bool watched;
	struct tally tally;
	/* For which it was collected, and the share of that with a counter. */
	double seconds, coverage;
	/* What one more sample would stand for. */
	double per_sample;
};

/* That of a row without samples. With `needs_stacks`, only the time with stacks counts. */
struct row_total row_total_empty(const struct channel_stats *channel, bool needs_stacks);
/* A short-lived row may fall wholly into other sets' slices. For a row that was never watched:
 * whether it has so many samples of the reference that this cannot be chance. */
bool row_total_was_missed(const struct row_total *total, double reference_samples);
/* For a total that is to be split by mode, which no total of the kernel's tells. */
void row_total_doubt_split(struct row_total *total);
/* Without `bounded`, which is quicker, values have no bounds. */
struct value row_total_estimate(const struct row_total *total, bool bounded);

/* A ratio's operands in one row. */
struct ratio_operands {
	/* That of [window:seconds] is exact. */
	struct row_total totals[FORMULA_MAX_OPERANDS];
	/* A bit for each part of its channel's samples that an operand holds. */
	unsigned buckets[FORMULA_MAX_OPERANDS];
};

struct value ratio_estimate(const struct schema *schema, const struct span_stats *stats, int ratio,
			    const struct ratio_operands *operands, bool bounded);
