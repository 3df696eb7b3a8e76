/* Reads a row's totals and ratios: which buckets count, and what is unknown. */
#pragma once

#include "samptop/estimate/bounds.h"
#include "scan.h"

/* Rows, with the scan that made them: all that columns read. */
struct row_data {
	struct scan scan;
	struct rows rows;
	/* Callees were counted; and every measure includes them unasked, as in a call graph. */
	bool has_totals, inclusive;
	/* The span has no stacks at all, and the callees are what was inlined. */
	bool totals_without_stacks;
};

/* The buckets that a column reads; 0 if the rows don't have them. */
unsigned row_buckets(const struct row_data *data, bool total, enum event_mode mode);
/* ROW_NONE is a row that the report lacks, and so has no samples. */
struct row_total row_total_read(const struct row_data *data, uint32_t row, size_t channel,
				unsigned buckets);
/* Its estimate per second. Each host's part is set against that host's own time. */
struct value row_rate(const struct row_data *data, uint32_t row, size_t channel, unsigned buckets,
		      bool bounded);
void row_operands(const struct row_data *data, uint32_t row, int ratio, bool total,
		  struct ratio_operands *out);
struct value row_ratio(const struct row_data *data, uint32_t row, int ratio, bool total,
		       bool bounded);
