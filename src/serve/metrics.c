#include "metrics.h"

#include "samptop/base/clock.h"
#include "samptop/query/report.h"

static double read_estimate(const struct report *report, size_t row, int event)
{
	struct column column = column_estimate(event);

	return event < 0 ? NAN : report_value(report, row, &column).number;
}

/* A row's seconds of an event that counts nanoseconds. */
static struct increase time_increase(const struct report *report, size_t row, int event)
{
	struct span span = report_summary(report)->span;
	double ns = read_estimate(report, row, event);

	return (struct increase){ .amount = ns / NS_PER_S,
				  .share = ns > 0 ? ns / (double)(span.to_ns - span.from_ns) : 0,
				  .time_ns = clock_ns(CLOCK_MONOTONIC) };
}

static void add(struct counters *counters, struct increase increase, enum counter_family family,
		const char *first, const char *second, const char *third)
{
	increase.family = family;
	increase.labels[0] = first;
	increase.labels[1] = second;
	increase.labels[2] = third;
	counters_add(counters, &increase);
}

static void add_process(struct counters *counters, const struct report *report, size_t row)
{
	const struct report_summary *summary = report_summary(report);
	struct increase increase = time_increase(report, row, summary->timer);
	struct row_info info = report_row(report, row);

	add(counters, increase, COUNTER_CPU, info.cgroup, info.process, NULL);
	for (size_t i = 0; i < summary->event_count; i++) {
		if (summary->events[i].flags & (EVENT_TIMER | EVENT_WAIT))
			continue;
		increase.amount = read_estimate(report, row, (int)i);
		add(counters, increase, COUNTER_EVENTS, summary->events[i].name, info.cgroup,
		    info.process);
	}
}

static void add_wait(struct counters *counters, const struct report *report, size_t row)
{
	struct row_info info = report_row(report, row);

	add(counters, time_increase(report, row, report_summary(report)->reference), COUNTER_WAITS,
	    info.reason, info.cgroup, info.process);
}

static void add_function(struct counters *counters, const struct report *report, size_t row)
{
	struct row_info info = report_row(report, row);

	add(counters, time_increase(report, row, report_summary(report)->timer), COUNTER_FUNCTION,
	    info.process, info.module, info.function);
}

/* Returns the report's summary, of which only the numbers last. */
static struct report_summary
add_rows(struct counters *counters, struct timeline *timeline, const struct query *query,
	 void (*add_row)(struct counters *, const struct report *, size_t))
{
	struct report *report = report_new(timeline, query, NULL);
	struct report_summary summary =
		report ? *report_summary(report) : (struct report_summary){ 0 };

	for (size_t row = 0; report && row < report_row_count(report); row++)
		add_row(counters, report, row);
	report_free(report);
	return summary;
}

void metrics_add(struct counters *counters, struct timeline *timeline, struct span span,
		 bool with_functions)
{
	struct query query = { .keys = BY_PROCESS | BY_CGROUP,
			       .span = span,
			       .kernel = KERNEL_CALLER,
			       .interpreter = INTERPRETER_CALLER,
			       .by_name = true };
	struct report_summary summary = add_rows(counters, timeline, &query, add_process);

	counters_add(counters, &(struct increase){ COUNTER_LOST, .amount = (double)summary.lost });
	query.keys = BY_PROCESS | BY_MODULE | BY_FUNCTION;
	if (with_functions)
		add_rows(counters, timeline, &query, add_function);
	query.keys = BY_PROCESS | BY_CGROUP | BY_REASON;
	query.time = TIME_WAITING;
	if (summary.has_waits)
		add_rows(counters, timeline, &query, add_wait);
}
