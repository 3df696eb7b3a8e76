/* `samptop -b`: prints the live window as a table at each refresh. */
#include <math.h>
#include <string.h>

#include "collector.h"
#include "commands.h"
#include "print.h"
#include "samptop/base/units.h"
#include "samptop/query/report.h"

static bool ask_for_lines(void *lines, struct interval *interval)
{
	line_worker_ask(lines, interval->names);
	return true;
}

static void print_heading(struct timeline *timeline, struct span window)
{
	struct report *report =
		report_new(timeline, &(struct query){ .keys = BY_CPU, .span = window }, NULL);
	const struct report_summary *summary = report_summary(report);
	AUTO_FREE char *date = units_format_date(timeline->run.start_unix_ns + window.to_ns);
	AUTO_FREE char *length = units_format_time(summary->span.to_ns - summary->span.from_ns);
	double busy_percent = summary->user_percent + summary->kernel_percent;

	printf("samptop  %s  %s  window %s", timeline->run.host, date, length);
	if (!timeline->run.partial && !isnan(busy_percent))
		printf("  busy %.0f%%", busy_percent);
	printf("  lost %llu\n", (unsigned long long)summary->lost);
	report_free(report);
}

/* Without a view it is the overview, and with only -cpu a row per CPU, as on the screen. */
static struct grid *make_grid(const struct options *options, struct timeline *timeline,
			      struct query query, struct error *err)
{
	query.keys = options->keys | (query.keys & BY_REASON);
	return grid_of_query(timeline, query, options->layout.sort, options->layout.reverse, err);
}

static bool print_window(struct collector *collector, bool first, struct error *err)
{
	const struct options *options = collector->options;
	struct timeline *timeline = collection_timeline(collector->collection);
	struct query query = options_query(options, options_window(options, timeline));
	struct table_layout layout = options_layout(options);

	if (options_need_lines(options)) {
		struct line_worker *lines = collection_lines(collector->collection);

		timeline->ops->each(timeline, query.span, ask_for_lines, lines);
		line_worker_wait(lines);
	}
	bool brief = options_is_brief(options), listing = !brief && wants_assembly(options);
	struct grid *grid = brief ? make_grid(options, timeline, query, err) : NULL;
	struct table *table = brief || listing ? NULL : layout_view(timeline, &query, &layout, err);

	if (err->kind)
		return false;
	if (!first)
		putchar('\n');
	if (options->table_format->for_people)
		print_heading(timeline, query.span);
	if (brief)
		print_grid(options, grid, 1);
	else if (listing)
		print_assembly(options, timeline, &query, err);
	else
		print_table(options, table);
	return !err->kind && stdout_flush(err);
}

static void print_until_done(struct collector *collector, struct error *err)
{
	const struct options *options = collector->options;
	uint64_t refresh_ns = options_refresh_ns(options), due_ns = refresh_ns, printed = 0;
	/* Intervals end close to the refresh, not on it. */
	uint64_t slack_ns = collector_interval_ns(options) / 4;

	while (collector_wait(collector, UINT64_MAX)) {
		uint64_t now_ns =
			options_window(options, collection_timeline(collector->collection)).to_ns +
			slack_ns;

		if (now_ns < due_ns)
			continue;
		if (!print_window(collector, !printed, err) || ++printed == options->count)
			return;
		due_ns = (now_ns / refresh_ns + 1) * refresh_ns;
	}
	collection_stop(collector->collection);
	collector_log_notes(collector);
	if (!collector->stop.number || !printed)
		print_window(collector, !printed, err);
}

/* So that a misspelt column is refused before COMMAND has run. */
static bool check_view(struct collector *collector, struct error *err)
{
	struct query query = options_query(collector->options, SPAN_ALL);
	struct table_layout layout = options_layout(collector->options);

	if (layout.callers || layout.callees)
		return collector->options->stacks || collector->options->waits ||
		       error_usage(err, "-callers and -callees need call stacks; add -g");
	struct timeline *preview = collection_preview(collector->collection);

	if (options_is_brief(collector->options))
		grid_free(make_grid(collector->options, preview, query, err));
	else
		table_free(layout_view(preview, &query, &layout, err));
	return !err->kind;
}

int cmd_batch(struct options *options, struct error *err)
{
	AUTO(collector_cleanup) struct collector *collector = collector_new(options, err);
	struct query query = options_query(options, SPAN_ALL);

	if (!collector)
		return err->kind;
	if (options->supported_columns)
		print_supported_columns(options, collection_preview(collector->collection), &query,
					err);
	else if (check_view(collector, err) && collector_start(collector, err))
		print_until_done(collector, err);
	return collector_finish(collector, err);
}
