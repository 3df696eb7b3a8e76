/* What lies behind a report's values: for explaining them, and for choosing rows and columns. */
#pragma once

#include "samptop/query/report.h"

/* The samples behind a row's count of one event. */
struct count_details {
	/* Else the event was not collected where and when the row ran, and all else is 0. */
	bool known;
	/* The row was seen to run while the event had a counter. */
	bool watched;
	double samples, events;
	/* Not rounded. */
	struct value estimate;
	/* The part of it that stands in for lost and throttled samples. */
	double guessed;
	/* As in a tally. */
	double not_sampled, may_lack;
	/* What one more sample would stand for. */
	double per_sample;
	/* For which the event was collected, and the share of that with a counter. */
	double seconds, coverage;
};

/* For the column's event, mode and `total`, whatever its kind. */
struct count_details details_of_count(const struct report *report, size_t row,
				      const struct column *column);
/* Running time, in nanoseconds. */
struct count_details details_of_time(const struct report *report, size_t row, bool total);

struct operand_details {
	/* An index into the summary's events; or -1 for [window:seconds]. */
	int event;
	enum event_mode mode;
	/* It is [callgraph:Total]. */
	bool with_callees;
	struct count_details count;
};

struct ratio_details {
	struct value value;
	VEC(struct operand_details) operands;
};

struct ratio_details details_of_ratio(const struct report *report, size_t row, int ratio,
				      bool total);
void ratio_details_deinit(struct ratio_details *details);
/* The ratio's formula with `texts`, one per operand, in the operands' places. The caller frees it.
 */
char *details_fill_formula(const struct report *report, int ratio, const struct strlist *texts);

/* By event of the summary: whether a column's numbers come from its samples. The caller frees it.
 */
bool *report_column_events(const struct report *report, const struct column *column);
/* Whether the span has all that a ratio needs. */
bool report_has_ratio(const struct report *report, int ratio);
/* Whether a column has anything to show for a function that only calls others. */
bool report_column_has_callees(const struct report *report, const struct column *column);
bool report_row_has_samples(const struct report *report, size_t row, int event, bool with_callees);
