/* A report: a query's rows, and the columns that can be read from them. Live, batch, replay,
 * view and diff all take this path. A report outlives its intervals. */
#pragma once

#include "samptop/base/text.h"
#include "samptop/estimate/value.h"
#include "samptop/query/column.h"
#include "samptop/query/query.h"

struct report;

/* NULL if cancelled, or for wrong usage: a bad condition or ratio. A span without intervals gives
 * no rows. */
struct report *report_new(struct timeline *timeline, const struct query *query, struct error *err);
void report_free(struct report *report);

/* An event under any of the timeline's plans, with its figures for the span. Its index in the
 * summary is its EventId. */
struct report_event {
	const char *name;
	/* EVENT_SKIDS and EVENT_PRECISE are those of the span, which may have both. */
	unsigned flags;
	/* Why it is unknown in some or all of the span, as in struct event; or NULL. */
	const char *problem;
	bool selected;  /* by the conditions; without any, all but the auxiliary ones are */
	bool collected; /* else its numbers are unknown */
	/* It is not `collected`, since rows would add it up over CPUs that count it differently. */
	bool unlike;
	double sav; /* the mean */
	uint64_t samples, lost, throttled;
	double seconds; /* for which it was asked for; of several hosts, the least */
};

/* The span as a whole: what a header shows. Unknown figures are NAN. */
struct report_summary {
	struct span span; /* of the intervals that were found */
	size_t interval_count;
	/* That of the newest interval: its group, sets, ratios and notes. NULL without intervals.
	 */
	const struct plan *plan;
	/* Of the hosts that the conditions select: how many, their CPUs together, and the mean time
	 * for which one was watched. */
	unsigned host_count, cpu_count;
	double length_ns;
	/* The last of their runs, which lasts as long as the timeline. NULL without intervals. */
	const struct run_info *run;
	/* In percent of all watched CPUs. */
	double user_percent, kernel_percent, outside_percent;
	/* What the hypervisor took for each unit of time that the CPUs ran. 0 if it is unknown. */
	double stolen_per_run;
	double own_percent; /* samptop's cost, in percent of one CPU */
	uint64_t lost, throttled;
	bool rotated, has_stacks;
	/* Of the selected reference samples that have a stack. */
	double cut_off_percent;
	/* Some of the timeline has stacks, or the rows are lines or inlined functions, whose Total
	 * has what was inlined there even without stacks. */
	bool can_have_totals;
	/* Totals were counted, and are known for the span. */
	bool has_totals;
	/* Some source line or inlined call that the rows need has not been looked up yet. */
	bool lines_pending;
	/* In the order in which the timeline first has them. */
	const struct report_event *events;
	size_t event_count;
	/* Indexes of two of them. The reference is that of the span's plans, or where they differ
	 * in that, the timer: cycles and nanoseconds don't add up. */
	int reference, timer;
	/* The query's. Unless that is TIME_RUNNING, the reference is `wait` or `wall`. */
	enum thread_time time;
	/* The timeline has those two events, and some of the span has them. */
	bool can_have_waits, has_waits;
	/* Somewhere in the timeline, within the span or not. */
	bool reference_changes;
	/* Every ratio that can be a column, also if its events were collected outside the span. */
	const struct ratio_list *ratios;
	/* For report_find_event(). */
	const struct schema *schema;
};

const struct report_summary *report_summary(const struct report *report);
/* The index of the event with this name or EventId; else -1, and wrong usage. */
int report_find_event(const struct report_summary *summary, const char *name, struct error *err);

/* A row's keys. Those that the query does not split by, or that are unknown, are NULL or -1. */
struct row_info {
	const char *process, *thread, *module, *function, *file, *cgroup;
	/* Like `docker:3f2a1b4c5d6e`, where the cgroup's path holds one. */
	const char *container;
	/* The inlined function, which lies in `function`. */
	const char *inlined;
	const char *module_path, *user, *command;
	/* Like `0x1139`, and what is there. */
	const char *address, *instruction;
	const char *reason, *holder, *host;
	/* Its waits are known to be part of a deadlock; it is the row of all idle threads. */
	bool deadlock, idle;
	int64_t pid, tid, line, cpu;
	/* Distinct threads in the row, if rows are processes or threads; else 0. Under BY_PROGRAM
	 * alone it counts processes. */
	unsigned thread_count;
	unsigned module_flags, function_flags;
	/* Why the row's module lacks names, or NULL. */
	const char *advice;
	/* The same for the same row in another report of the same keys. */
	uint64_t identity;
};

/* The name of the function whose source a row is in. */
static inline const char *row_frame_name(const struct row_info *row)
{
	return row->inlined ? row->inlined : row->function;
}

/* Rows are numbered in their current order: at first, most reference events first. */
size_t report_row_count(const struct report *report);
struct row_info report_row(const struct report *report, size_t row);
uint64_t report_row_identity(const struct report *report, size_t row);
/* Appends the conditions that select just this row, for the `where` of a narrower query. */
void report_row_conditions(const struct report *report, size_t row, struct strlist *where);

/* Parses `Thread`, `Estimate[page-faults]:low`, `CPI` or `CPI:total`, in any letter case. */
bool report_column(const struct report *report, const char *spelling, struct column *column,
		   struct error *err);
struct value report_value(const struct report *report, size_t row, const struct column *column);
/* Numbers go from large to small and names from A to Z, unless `reverse`. Either way thin ratios
 * follow the others, and unknown values come last. */
void report_sort(struct report *report, const struct column *column, bool reverse);
/* Puts the rows in their first order, with or without those that only call others. Where all rows
 * are such, they stay. */
void report_show_callers(struct report *report, bool shown);
