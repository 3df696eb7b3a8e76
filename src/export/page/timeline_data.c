/* For each step of a page's timeline: how many threads ran, and how many were held up by what. */
#include <string.h>

#include "../json_values.h"
#include "page_data.h"
#include "samptop/base/clock.h"
#include "samptop/base/ellipsize.h"
#include "samptop/model/waits.h"
#include "samptop/query/report.h"

enum { MOST_STEPS = 120 };

static const enum wait_reason held_up_by[] = { WAIT_RUN_QUEUE, WAIT_THROTTLED, WAIT_LOCK,
					       WAIT_DISK };

static double read_threads(const struct report *report, size_t row, const char *spelling)
{
	struct column column;

	return report_column(report, spelling, &column, NULL)
		       ? report_value(report, row, &column).number / 100
		       : NAN;
}

static void add_running(json_t *step, const struct report *report, bool untimed)
{
	double sum = 0, most = 0;
	const char *top = NULL;

	for (size_t row = 0; row < report_row_count(report); row++) {
		double threads = read_threads(report, row, untimed ? "Estimate" : "%CPU");

		sum += threads;
		if (threads > most) {
			most = threads;
			top = report_row(report, row).function;
		}
	}
	AUTO_FREE char *name = top ? ellipsize_function(top, PAGE_NAME_WIDTH) : NULL;

	json_object_set_new(step, "running", json_known(untimed ? 100 * sum : sum));
	if (name)
		json_object_set_new(step, "top", json_pack("[s, f]", name, most / sum));
}

static void add_waiting(json_t *step, const struct report *report)
{
	for (size_t row = 0; row < report_row_count(report); row++) {
		const char *reason = report_row(report, row).reason;

		for (size_t i = 0; reason && i < ARRAY_SIZE(held_up_by); i++)
			if (strcmp(reason, wait_reason_name(held_up_by[i])) == 0)
				json_object_set_new(step, reason,
						    json_known(read_threads(report, row, "%Wait")));
	}
}

/* A step in which nothing was recorded stays empty. */
static bool fill_step(json_t *step, const struct diagnosis *diagnosis, struct span span,
		      struct error *err)
{
	struct query query = *diagnosis->query;

	query.span = span;
	query.keys = BY_FUNCTION;
	query.time = TIME_RUNNING;
	query.kernel = KERNEL_CALLER;
	query.bare = true;
	struct report *report = report_new(diagnosis->timeline, &query, err);
	bool has_waits = report && report_summary(report)->has_waits;

	if (report && report_summary(report)->interval_count)
		add_running(step, report, diagnosis->untimed_event);
	if (has_waits) {
		report_free(report);
		query.keys = BY_REASON;
		query.time = TIME_WAITING;
		report = report_new(diagnosis->timeline, &query, err);
		if (report)
			add_waiting(step, report);
	}
	report_free(report);
	return !err->kind;
}

json_t *page_timeline(const struct diagnosis *diagnosis, struct error *err)
{
	struct timeline *timeline = diagnosis->timeline;
	struct span whole = timeline->ops->extent(timeline), asked = diagnosis->query->span;
	uint64_t from_ns = asked.from_ns > whole.from_ns ? asked.from_ns : whole.from_ns;
	uint64_t to_ns = asked.to_ns < whole.to_ns ? asked.to_ns : whole.to_ns;
	/* Whole seconds, so that every step has as many intervals. */
	uint64_t step_ns = ((to_ns - from_ns) / (MOST_STEPS * NS_PER_S) + 1) * NS_PER_S;
	json_auto_t *steps = json_array();

	for (struct span span = { .to_ns = from_ns }; span.to_ns < to_ns;) {
		json_t *step = json_object();

		/* A short rest joins the step before it. */
		span.from_ns = span.to_ns;
		span.to_ns =
			to_ns - span.from_ns < step_ns * 3 / 2 ? to_ns : span.from_ns + step_ns;
		json_array_append_new(steps, step);
		if (!fill_step(step, diagnosis, span, err))
			return NULL;
	}
	return json_pack("{s:O, s:I, s:f, s:o}", "steps", steps, "step_seconds",
			 (json_int_t)(step_ns / NS_PER_S), "seconds",
			 (double)(to_ns - from_ns) / NS_PER_S, "start_ms",
			 timeline->run.start_unix_ns
				 ? json_integer((json_int_t)(run_unix_ns(&timeline->run, from_ns) /
							     NS_PER_MS))
				 : json_null());
}
