/* A report: a query's rows, and the columns that can be read from them. Live, batch, replay,
 * view and diff all take this path. A report holds copies, so it outlives its intervals. */
#pragma once

#include "samptop/query/query.h"
#include "samptop/query/value.h"

struct report;

/* NULL for wrong usage: a bad condition or ratio. A span without intervals gives no rows. */
struct report *report_new(struct timeline *timeline, const struct query *query, struct error *err);
void report_free(struct report *report);

/* An event of the span, under any of its plans. */
struct report_event {
	const char *name;
	unsigned flags;
	bool collected; /* else its numbers are unknown */
	double sav;     /* the mean */
	uint64_t samples, lost, throttled;
	double seconds; /* for which it was asked for */
};

/* The span as a whole: what a header shows. Unknown figures are NAN. */
struct report_summary {
	struct span span; /* of the intervals that were found */
	size_t interval_count;
	/* That of the newest interval: its group, sets, ratios and notes. NULL without intervals.
	 */
	const struct plan *plan;
	unsigned cpu_count;
	/* In percent of all watched CPUs. */
	double user_percent, kernel_percent, outside_percent;
	double own_percent; /* samptop's cost, in percent of one CPU */
	uint64_t lost, throttled;
	bool rotated, has_stacks;
	/* The reference comes first. */
	const struct report_event *events;
	size_t event_count;
	/* Every ratio that can be a column. */
	const struct ratio_list *ratios;
};

const struct report_summary *report_summary(const struct report *report);

/* A row's keys. Those that the query does not split by, or that are unknown, are NULL or -1. */
struct row_info {
	const char *process, *thread, *module, *function, *file, *cgroup;
	int64_t pid, tid, line, cpu;
	/* Distinct threads in the row. */
	unsigned thread_count;
	unsigned module_flags, function_flags;
	/* Why the row's module lacks names, or NULL. */
	const char *advice;
	/* The same for the same row in another report of the same keys. */
	uint64_t identity;
};

/* Rows are numbered in their current order: at first, most reference events first. */
size_t report_row_count(const struct report *report);
struct row_info report_row(const struct report *report, size_t row);
/* Appends the conditions that select just this row, for the `where` of a narrower query. */
void report_row_conditions(const struct report *report, size_t row, struct strlist *where);

enum column_format { FORMAT_DEFAULT, FORMAT_DEC, FORMAT_HEX, FORMAT_SI, FORMAT_LOW, FORMAT_HIGH };

/* Plain data, valid for the report that parsed it. */
struct column {
	const struct column_kind *kind;
	/* Indexes into the summary's events and ratios, or -1. A measure without an event is read
	 * for the reference. */
	int event, ratio;
	enum column_format format;
};

/* Parses `Thread`, `Estimate[page-faults]:low` or `CPI`, in any letter case. */
bool report_column(const struct report *report, const char *spelling, struct column *column,
		   struct error *err);
bool column_is_text(const struct column *column);
enum number_style column_style(const struct column *column);
struct value report_value(const struct report *report, size_t row, const struct column *column);
/* Numbers go from large to small and names from A to Z, unless `reverse`. Either way thin ratios
 * follow the others, and unknown values come last. */
void report_sort(struct report *report, const struct column *column, bool reverse);
