#include "samptop/present/table_layout.h"

#include <string.h>

#include "comparison_table.h"
#include "samptop/query/calls.h"
#include "samptop/query/details.h"
#include "samptop/ratio/formula.h"

/* The one whose callers or callees are the rows, or NULL. */
static const char *called_function(const struct table_layout *layout)
{
	return layout->callers ? layout->callers : layout->callees;
}

/* Without `reads_samples` the reports have no rows, but know their columns. */
static bool add_reports(struct comparison_table *comparison, const struct compared_run *runs,
			size_t count, struct query query, bool reads_samples, struct error *err)
{
	const char *function = called_function(&comparison->layout);
	enum call_direction direction = comparison->layout.callers ? CALLS_CALLERS : CALLS_CALLEES;

	query.share_of_run &= reads_samples;
	for (size_t i = 0; i < count; i++) {
		query.span = reads_samples ? runs[i].span : (struct span){ 0 };
		struct report *report = function ? calls_report(runs[i].timeline, &query, function,
								NULL, direction, err)
						 : report_new(runs[i].timeline, &query, err);

		if (!report)
			return false;
		vec_push(&comparison->reports, report);
	}
	return true;
}

static bool check_function(const struct comparison_table *comparison, struct error *err)
{
	const char *function = called_function(&comparison->layout);
	struct nearest nearest = { .wanted = function };
	bool has_stacks = false;

	vec_each (report, &comparison->reports) {
		if (!function || calls_found_function(*report, &nearest))
			return true;
		has_stacks |= report_summary(*report)->has_stacks;
	}
	if (!has_stacks)
		return error_usage(err,
				   "no call stacks were collected; add -g or --call-graph dwarf "
				   "when sampling");
	if (nearest.best)
		return error_usage(err, "no stack has the function '%s'; did you mean %s?",
				   function, nearest.best);
	return error_usage(err, "no stack has the function '%s'; -functions lists those that ran",
			   function);
}

static void list_keys(const struct report *report, struct strlist *spellings)
{
	struct column_help known;
	struct column column;

	if (report_column(report, "Host", &column, NULL) && column.key >= 0)
		strlist_add(spellings, "Host");
	for (size_t i = 0; column_help_at(i, &known); i++)
		if (report_column(report, known.name, &column, NULL) && column.key >= 0 &&
		    strlist_find(spellings, known.name) < 0)
			strlist_add(spellings, known.name);
}

/* Those that some run can work out. */
static void list_ratios(const struct comparison_table *comparison, struct strlist *names)
{
	vec_each (report, &comparison->reports) {
		const struct ratio_list *ratios = report_summary(*report)->ratios;

		for (size_t i = 0; i < ratios->count; i++)
			if (report_has_ratio(*report, (int)i) &&
			    strlist_find(names, ratios->items[i].name) < 0)
				strlist_add(names, ratios->items[i].name);
	}
}

/* Whether the default layout has Total. Lines have it only when asked, as it adds their callers. */
static bool suits_totals(const struct comparison_table *comparison, const struct report *report)
{
	return !called_function(&comparison->layout) && report_summary(report)->can_have_totals &&
	       report_column(report, "Module", &(struct column){ 0 }, NULL) &&
	       !report_column(report, "Line", &(struct column){ 0 }, NULL);
}

static void list_view_defaults(const struct comparison_table *comparison, struct strlist *spellings)
{
	const struct report *report = comparison->reports.items[0];

	list_keys(report, spellings);
	strlist_split(spellings, "Event,Samples,Events,%Selection,%Total", ',');
	if (report_summary(report)->time != TIME_RUNNING) {
		strlist_split(spellings, "%Blocked,%Queued", ',');
		return;
	}
	if (report_summary(report)->rotated)
		strlist_split(spellings, "Coverage,Estimate", ',');
	if (suits_totals(comparison, report) &&
	    (report_summary(report)->has_stacks || report_summary(report)->has_totals))
		strlist_add(spellings, "Total");
	list_ratios(comparison, spellings);
}

static void list_comparison(const struct comparison_table *comparison, const char *name,
			    bool is_count, struct strlist *spellings)
{
	bool plain = comparison->layout.plain_numbers;
	const char *format = is_count && !plain ? ":si" : "";

	if (comparison->reports.count > 2) {
		strlist_format(spellings, "%s%s", name, format);
		return;
	}
	strlist_format(spellings, "%s:old%s", name, format);
	strlist_format(spellings, "%s:new%s", name, format);
	if (plain && is_count)
		strlist_format(spellings, "%s:delta", name);
	strlist_format(spellings, "%s:change", name);
	if (plain)
		strlist_format(spellings, "%s:noise", name);
}

/* Each measure takes several columns. So that a text table fits a terminal, it has Total only as a
 * change, and of many ratios only CPI and those that the user asked for. */
static void list_diff_defaults(const struct comparison_table *comparison, const struct query *query,
			       struct strlist *spellings)
{
	AUTO(strlist_deinit) struct strlist ratios = { 0 };
	bool plain = comparison->layout.plain_numbers, totals = true;

	list_keys(comparison->reports.items[0], spellings);
	strlist_add(spellings, "Event");
	list_comparison(comparison, "Estimate", true, spellings);
	if (query->time != TIME_RUNNING)
		return;
	vec_each (report, &comparison->reports)
		totals &= suits_totals(comparison, *report);
	if (totals && plain)
		list_comparison(comparison, "Total", true, spellings);
	else if (totals)
		strlist_add(spellings, "Total:change");
	list_ratios(comparison, &ratios);
	vec_each (name, &ratios)
		if (plain || ratios.count == 1 || strcmp(*name, "CPI") == 0 ||
		    (query->ratios && ratio_list_find(query->ratios, *name)))
			list_comparison(comparison, *name, false, spellings);
}

/* With more than two runs, a measure that names no part becomes a column for each run. */
static bool add_column(struct comparison_table *comparison, const char *spelling,
		       const struct compared_run *runs, struct error *err)
{
	struct compared_column column;
	bool parsed = comparison_table_parse_column(comparison, spelling, &column, err);
	AUTO_FREE struct column *by_run = column.by_run;

	if (!parsed)
		return false;
	if (comparison->reports.count <= 2 || column.run < 0 ||
	    !column_has(compared_column_model(comparison, &column), COLUMN_QUANTITY)) {
		comparison_table_add_column(comparison, &column, spelling, NULL);
		return true;
	}
	for (column.run = 0; column.run < (int)comparison->reports.count; column.run++)
		comparison_table_add_column(comparison, &column, spelling, runs[column.run].label);
	return true;
}

static bool add_columns(struct comparison_table *comparison, const struct compared_run *runs,
			const struct query *query, struct error *err)
{
	AUTO(strlist_deinit) struct strlist spellings = { 0 };

	if (comparison->layout.columns)
		strlist_split(&spellings, comparison->layout.columns, ',');
	else if (comparison->reports.count == 1)
		list_view_defaults(comparison, &spellings);
	else
		list_diff_defaults(comparison, query, &spellings);
	if (!spellings.count)
		return error_usage(err, "-cl names no column; -sc lists this view's columns");
	vec_each (spelling, &spellings)
		if (!add_column(comparison, *spelling, runs, err))
			return false;
	return true;
}

static void compared_column_deinit(struct compared_column *column)
{
	free(column->by_run);
}

static bool wants_totals(const struct comparison_table *comparison,
			 const struct compared_column *sort)
{
	vec_each (column, &comparison->columns)
		if (compared_column_model(comparison, column)->total)
			return true;
	return (sort && compared_column_model(comparison, sort)->total) ||
	       (!comparison->layout.columns &&
		suits_totals(comparison, comparison->reports.items[0]));
}

/* Without their events and suffixes. */
static void list_named_columns(const struct table_layout *layout, struct strlist *names)
{
	strlist_split(names, layout->columns ? layout->columns : "", ',');
	strlist_split(names, layout->sort ? layout->sort : "", ',');
	vec_each (name, names)
		(*name)[strcspn(*name, "[: ")] = '\0';
}

static bool reads_running_time(const struct comparison_table *comparison)
{
	const struct report *report = comparison->reports.items[0];
	const struct report_summary *summary = report_summary(report);

	vec_each (column, &comparison->columns) {
		AUTO_FREE bool *events = report_column_events(report, &column->by_run[0]);

		for (size_t i = 0; i < summary->event_count; i++)
			if (events[i] && (int)i != summary->reference)
				return true;
	}
	return false;
}

static bool check_waits(const struct comparison_table *comparison, const struct query *query,
			struct error *err)
{
	vec_each (report, &comparison->reports)
		if (query->time != TIME_RUNNING && !report_summary(*report)->can_have_waits)
			return error_usage(err, NO_WAITS_ADVICE);
	return true;
}

/* Checks the columns that the user named before any sample is read, and finds out whether they
 * need totals. */
static bool check_columns(const struct compared_run *runs, size_t count, struct query *query,
			  const struct table_layout *layout, struct error *err)
{
	AUTO(comparison_table_cleanup)
	struct comparison_table *comparison = comparison_table_new(layout);
	AUTO(compared_column_deinit) struct compared_column sort = { 0 };

	if (!add_reports(comparison, runs, count, *query, false, err) ||
	    !check_waits(comparison, query, err) ||
	    (layout->columns && !add_columns(comparison, runs, query, err)) ||
	    (layout->sort && !comparison_table_parse_column(comparison, layout->sort, &sort, err)))
		return false;
	if (query->time == TIME_WAITING && reads_running_time(comparison))
		query->time = TIME_BOTH;
	query->totals |= wants_totals(comparison, layout->sort ? &sort : NULL);
	return true;
}

static struct table *make_table(const struct compared_run *runs, size_t count, struct query query,
				const struct table_layout *layout, struct error *err)
{
	AUTO(comparison_table_cleanup)
	struct comparison_table *comparison = comparison_table_new(layout);
	AUTO(compared_column_deinit) struct compared_column sort = { 0 };
	AUTO(strlist_deinit) struct strlist names = { 0 };

	list_named_columns(layout, &names);
	query.columns = &names;
	if (layout->columns && strlist_find(&names, "Reason") < 0)
		query.keys &= ~(unsigned)BY_REASON;
	if (!check_columns(runs, count, &query, layout, err) ||
	    !add_reports(comparison, runs, count, query, true, err) ||
	    !check_function(comparison, err) || !add_columns(comparison, runs, &query, err) ||
	    (layout->sort && !comparison_table_parse_column(comparison, layout->sort, &sort, err)))
		return NULL;
	comparison_table_finish(comparison, layout->sort ? &sort : NULL);
	return &TAKE(comparison)->table;
}

struct table *layout_view(struct timeline *timeline, const struct query *query,
			  const struct table_layout *layout, struct error *err)
{
	return make_table(&(struct compared_run){ timeline, NULL, query->span }, 1, *query, layout,
			  err);
}

struct table *layout_diff(const struct compared_run *runs, size_t count, const struct query *query,
			  const struct table_layout *layout, struct error *err)
{
	struct query by_name = *query;

	by_name.by_name = by_name.merge_clones = true;
	by_name.share_of_run = false;
	return make_table(runs, count, by_name, layout, err);
}

static void add_supported(struct strbuf *line, const struct report *report, const char *name,
			  bool hex_ids)
{
	struct column column;

	if (!report_column(report, name, &column, NULL) ||
	    (column.total && !report_summary(report)->can_have_totals))
		return;
	strbuf_format(line, "%s%s", line->length ? "," : "", name);
	if (!column_is_text(&column) && *name != '%')
		strbuf_add(line, column_is_id(&column) && hex_ids ? ":hex" : ":dec");
}

char *layout_supported_columns(struct timeline *timeline, const struct query *query,
			       const struct table_layout *layout, struct error *err)
{
	AUTO(comparison_table_cleanup)
	struct comparison_table *comparison = comparison_table_new(layout);
	AUTO(strlist_deinit) struct strlist names = { 0 };
	struct query with_all = *query;
	struct strbuf line = { 0 };
	struct column_help column;

	for (size_t i = 0; column_help_at(i, &column); i++)
		strlist_add(&names, column.name);
	with_all.columns = &names;
	if (!add_reports(comparison, &(struct compared_run){ timeline }, 1, with_all, false, err))
		return NULL;
	const struct report *report = comparison->reports.items[0];

	vec_each (name, &names)
		if (formula_name_is_reserved(*name))
			add_supported(&line, report, *name, layout->hex_ids);
	vec_each (ratio, report_summary(report)->ratios)
		add_supported(&line, report, ratio->name, false);
	/* Later columns go last, so that the released ones keep their places. */
	vec_each (name, &names)
		if (!formula_name_is_reserved(*name) &&
		    !ratio_list_find(report_summary(report)->ratios, *name))
			add_supported(&line, report, *name, layout->hex_ids);
	return strbuf_take(&line);
}
