#include "samptop/run/trigger.h"
#include "samptop/query/value_format.h"

#include <string.h>
#include <strings.h>

#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/query/report.h"

/* How much is saved after the window that passed the value. */
#define AFTER_NS (2 * NS_PER_S)

struct trigger {
	struct trigger_options options;
	char *column;
	double limit;
	bool or_equal;
	struct job_queue *jobs;
	_Atomic uint64_t newest_ns;

	/* The worker's own. */
	uint64_t examined_ns, quiet_until_ns;
	bool fired;
};

static bool parse_condition(struct trigger *trigger, const char *text, struct error *err)
{
	AUTO_FREE char *copy = str_dup(text);
	char *rest = copy;

	trigger->column = str_dup(text_trim(strsep(&rest, ">")));
	if (!rest && strpbrk(text, "<="))
		return error_usage(err,
				   "'%s' is not COL>VALUE; the comparisons are > and >=", text);
	/* Without quotes, the shell takes the rest for the name of a file. */
	if (!rest)
		return error_usage(err, "'%s' is not COL>VALUE; type it in quotes, like '%%CPU>80'",
				   text);
	if (!*trigger->column)
		return error_usage(err, "'%s' has no column; put one first, like '%%CPU>80'", text);
	trigger->or_equal = *rest == '=';
	char *number = text_trim(rest + trigger->or_equal);

	if (text_ends_with(number, "%")) {
		if (*trigger->column != '%' && strncasecmp(trigger->column, "Coverage", 8) != 0)
			return error_usage(err, "%s is not a percentage, so leave out the %%",
					   trigger->column);
		number[strlen(number) - 1] = '\0';
	}
	return text_to_double(text_trim(number), &trigger->limit) ||
	       error_usage(err, "'%s' does not end in a plain number, such as 80 or 1e6", text);
}

static const char *row_name(const struct row_info *row)
{
	const char *const names[] = { row->function, row->module, row->thread, row->process,
				      row->cgroup };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i])
			return names[i];
	return "a row";
}

/* Sets `*reason` if a row of the span is past the limit, on enough samples to be trusted. */
static bool examine(const struct trigger *trigger, struct timeline *timeline, struct span span,
		    char **reason, struct error *err)
{
	struct query query = trigger->options.query;

	query.span = span;
	struct report *report = report_new(timeline, &query, err);
	struct column column;
	bool ok = report && report_column(report, trigger->column, &column, err);

	if (ok && column_is_text(&column))
		ok = error_usage(err, "%s holds names, not numbers; try %%CPU", trigger->column);
	if (ok)
		report_sort(report, &column, false);
	if (ok && report_row_count(report)) {
		struct value top = report_value(report, 0, &column);
		struct row_info row = report_row(report, 0);
		char text[TEXT_NUMBER_SIZE];
		bool passed = trigger->or_equal ? top.number >= trigger->limit
						: top.number > trigger->limit;

		if (passed && !(top.marks & VALUE_THIN))
			*reason = str_format("%s %s in %.60s", trigger->column,
					     value_format(text, &top, column_style(&column)),
					     row_name(&row));
	}
	report_free(report);
	return ok;
}

struct trigger *trigger_new(const struct trigger_options *options, struct error *err)
{
	struct trigger *trigger = mem_new(1, sizeof *trigger);
	AUTO_FREE char *reason = NULL;

	trigger->options = *options;
	trigger->jobs = job_queue_new("samptop-trigger", 0, trigger);
	if (parse_condition(trigger, options->condition, err) &&
	    examine(trigger, options->preview, SPAN_ALL, &reason, err))
		return trigger;
	trigger_free(trigger);
	return NULL;
}

void trigger_free(struct trigger *trigger)
{
	if (!trigger)
		return;
	job_queue_free(trigger->jobs);
	free(trigger->column);
	free(trigger);
}

static void examine_job(void *context, void *item)
{
	struct trigger *trigger = context;
	const struct trigger_options *options = &trigger->options;
	AUTO_FREE struct span *window = item;
	AUTO_FREE char *reason = NULL;

	/* A worker that is behind catches up in steps of half a window, which skip no interval. */
	if (window->to_ns < trigger->newest_ns &&
	    window->to_ns < trigger->examined_ns + options->window_ns / 2)
		return;
	trigger->examined_ns = window->to_ns;
	/* After a switch of group the column may be missing, which counts as calm. */
	examine(trigger, options->timeline, *window, &reason, NULL);
	if (!reason)
		trigger->fired = false;
	if (!reason || trigger->fired || window->to_ns < trigger->quiet_until_ns)
		return;
	trigger->fired = true;
	trigger->quiet_until_ns =
		window->to_ns + (options->gap_ns > AFTER_NS ? options->gap_ns : AFTER_NS);
	window->to_ns += AFTER_NS;
	snapshots_schedule(options->snapshots, *window, reason);
}

static void add_interval(void *context, struct interval *interval)
{
	struct trigger *trigger = context;
	uint64_t end_ns = interval->end_ns, window_ns = trigger->options.window_ns;
	struct span window = { end_ns > window_ns ? end_ns - window_ns : 0, end_ns };

	trigger->newest_ns = end_ns;
	job_queue_add(trigger->jobs, examine_job, mem_dup(&window, 1, sizeof window));
}

static void end_intervals(void *context)
{
	job_queue_wait(((struct trigger *)context)->jobs);
}

struct sink trigger_sink(struct trigger *trigger)
{
	return (struct sink){ add_interval, end_intervals, trigger };
}
