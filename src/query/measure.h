/* Reading a row's estimates and ratios, with their 95% intervals. */
#pragma once

#include "internal.h"

/* Some parts of one channel of one row. */
struct amount {
	/* Else the event was not collected where and when the row ran, and nothing else is set. */
	bool known;
	/* The row was seen to run while the event had a counter. */
	bool watched;
	struct tally tally;
	/* For which it was collected, and the share of that with a counter. */
	double seconds, coverage;
	/* What one more sample would stand for. */
	double weight;
};

/* The parts that a column reads; 0 if the report does not have them. */
unsigned measure_parts(const struct report *report, bool total, enum event_mode mode);
/* ROW_NONE is a row that the report lacks, and so has no samples. */
struct amount measure_amount(const struct report *report, uint32_t row, size_t index,
			     unsigned parts);
/* Without `bounded`, which is quicker, values have no interval. */
struct value measure_estimate(const struct amount *amount, bool bounded);

/* One per operand. That of [window:seconds] is exact. */
void measure_operands(const struct report *report, uint32_t row, int ratio, bool total,
		      struct amount amounts[FORMULA_MAX_OPERANDS]);
struct value measure_ratio(const struct report *report, uint32_t row, int ratio, bool total,
			   bool bounded);
/* Whether the span has all that a ratio needs. */
bool measure_has_ratio(const struct report *report, int ratio);
