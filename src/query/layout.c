#include "samptop/present/table_layout.h"

#include <string.h>

#include "sheet.h"

static bool prepare_runs(struct sheet *sheet, const struct compared_run *runs, size_t count,
			 const struct query *query, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct query own = *query;

		own.span = runs[i].span;
		struct report *report = report_prepare(runs[i].timeline, &own, err);

		if (!report)
			return false;
		if (sheet->layout.callers || sheet->layout.callees)
			report->keys = CODE_KEYS;
		vec_push(&sheet->reports, report);
	}
	return true;
}

static bool refuse_function(const struct sheet *sheet, const char *function, struct error *err)
{
	struct nearest nearest = { .wanted = function };
	bool has_stacks = false;

	vec_each (report, &sheet->reports) {
		has_stacks |= (*report)->summary.has_stacks;
		for (uint32_t value = 1; value <= words_count(&(*report)->rows.words); value++)
			nearest_offer(&nearest, rows_string(&(*report)->rows, value));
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

static bool fill_runs(struct sheet *sheet, const struct compared_run *runs,
		      const struct query *query, struct error *err)
{
	const char *function =
		sheet->layout.callers ? sheet->layout.callers : sheet->layout.callees;
	bool found = !function;

	for (size_t i = 0; i < sheet->reports.count; i++) {
		if (function)
			found |= calls_fill(sheet->reports.items[i], runs[i].timeline, query,
					    function, NULL,
					    sheet->layout.callers ? CALLS_CALLERS : CALLS_CALLEES);
		else
			report_fill(sheet->reports.items[i], runs[i].timeline, query);
	}
	return found || refuse_function(sheet, function, err);
}

static void list_keys(const struct report *report, struct strlist *spellings)
{
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (report->keys & KEY_BIT(key))
			strlist_add(spellings, key_kinds[key].name);
}

/* Those that some run can work out. */
static void list_ratios(const struct sheet *sheet, struct strlist *names)
{
	vec_each (report, &sheet->reports) {
		const struct ratio_list *ratios = (*report)->summary.ratios;

		for (size_t i = 0; i < ratios->count; i++)
			if (measure_has_ratio(*report, (int)i) &&
			    strlist_find(names, ratios->items[i].name) < 0)
				strlist_add(names, ratios->items[i].name);
	}
}

/* Whether the default layout has Total. */
static bool suits_totals(const struct report *report)
{
	return report->schema.has_stacks && report->keys & CODE_KEYS && !(report->keys & LINE_KEYS);
}

static void list_view_defaults(const struct sheet *sheet, struct strlist *spellings)
{
	const struct report *report = sheet->reports.items[0];

	list_keys(report, spellings);
	strlist_split(spellings, "Event,Samples,Events,%Selection,%Total", ',');
	if (report->summary.rotated)
		strlist_split(spellings, "Coverage,Estimate", ',');
	if (suits_totals(report) && report->summary.has_stacks && !report->inclusive)
		strlist_add(spellings, "Total");
	list_ratios(sheet, spellings);
}

static void list_comparison(const struct sheet *sheet, const char *name, bool is_count,
			    struct strlist *spellings)
{
	bool plain = sheet->layout.plain_numbers;
	const char *format = is_count && !plain ? ":si" : "";

	if (sheet->reports.count > 2) {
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
static void list_diff_defaults(const struct sheet *sheet, const struct query *query,
			       struct strlist *spellings)
{
	AUTO(strlist_deinit) struct strlist ratios = { 0 };
	bool plain = sheet->layout.plain_numbers, totals = true;

	list_keys(sheet->reports.items[0], spellings);
	strlist_add(spellings, "Event");
	list_comparison(sheet, "Estimate", true, spellings);
	vec_each (report, &sheet->reports)
		totals &= suits_totals(*report) && !(*report)->inclusive;
	if (totals && plain)
		list_comparison(sheet, "Total", true, spellings);
	else if (totals)
		strlist_add(spellings, "Total:change");
	list_ratios(sheet, &ratios);
	vec_each (name, &ratios)
		if (plain || ratios.count == 1 || strcmp(*name, "CPI") == 0 ||
		    (query->ratios && ratio_list_find(query->ratios, *name)))
			list_comparison(sheet, *name, false, spellings);
}

/* With more than two runs, a measure that names no part becomes a column for each run. */
static bool add_column(struct sheet *sheet, const char *spelling, const struct compared_run *runs,
		       struct error *err)
{
	struct sheet_column column;
	bool parsed = sheet_parse_column(sheet, spelling, &column, err);
	AUTO_FREE struct column *by_run = column.by_run;

	if (!parsed)
		return false;
	if (sheet->reports.count <= 2 || column.run < 0 ||
	    !column_has(sheet_column_model(sheet, &column), COLUMN_QUANTITY)) {
		sheet_add_column(sheet, &column, spelling, NULL);
		return true;
	}
	for (column.run = 0; column.run < (int)sheet->reports.count; column.run++)
		sheet_add_column(sheet, &column, spelling, runs[column.run].label);
	return true;
}

static bool add_columns(struct sheet *sheet, const struct compared_run *runs,
			const struct query *query, struct error *err)
{
	AUTO(strlist_deinit) struct strlist spellings = { 0 };

	if (sheet->layout.columns)
		strlist_split(&spellings, sheet->layout.columns, ',');
	else if (sheet->reports.count == 1)
		list_view_defaults(sheet, &spellings);
	else
		list_diff_defaults(sheet, query, &spellings);
	if (!spellings.count)
		return error_usage(err, "-cl names no column; -sc lists this view's columns");
	vec_each (spelling, &spellings)
		if (!add_column(sheet, *spelling, runs, err))
			return false;
	return true;
}

static void sheet_column_deinit(struct sheet_column *column)
{
	free(column->by_run);
}

static bool wants_totals(const struct sheet *sheet, const struct sheet_column *sort)
{
	vec_each (column, &sheet->columns)
		if (sheet_column_model(sheet, column)->total)
			return true;
	return (sort && sheet_column_model(sheet, sort)->total) ||
	       (!sheet->layout.columns && suits_totals(sheet->reports.items[0]));
}

/* Columns that the user named are checked before the samples are read. The default ones depend on
 * what is found there. */
static struct table *make_table(const struct compared_run *runs, size_t count, struct query query,
				const struct table_layout *layout, struct error *err)
{
	AUTO(sheet_cleanup) struct sheet *sheet = sheet_new(layout);
	AUTO(sheet_column_deinit) struct sheet_column sort_column = { 0 };
	const struct sheet_column *sort = layout->sort ? &sort_column : NULL;

	if (!prepare_runs(sheet, runs, count, &query, err) ||
	    (layout->columns && !add_columns(sheet, runs, &query, err)) ||
	    (sort && !sheet_parse_column(sheet, layout->sort, &sort_column, err)))
		return NULL;
	query.totals |= wants_totals(sheet, sort);
	if (!fill_runs(sheet, runs, &query, err) ||
	    (!layout->columns && !add_columns(sheet, runs, &query, err)))
		return NULL;
	sheet_finish(sheet, sort);
	return &TAKE(sheet)->table;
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

	by_name.by_name = true;
	by_name.share_of_run = false;
	return make_table(runs, count, by_name, layout, err);
}

static void add_supported(struct strbuf *line, const struct report *report, const char *name,
			  bool hex_ids)
{
	struct column column;

	if (!report_column(report, name, &column, NULL) ||
	    (column.total && (!report->schema.has_stacks || report->keys & LINE_KEYS)))
		return;
	strbuf_format(line, "%s%s", line->length ? "," : "", name);
	if (!column_is_text(&column) && *name != '%')
		strbuf_add(line, column_is_id(&column) && hex_ids ? ":hex" : ":dec");
}

char *layout_supported_columns(struct timeline *timeline, const struct query *query,
			       const struct table_layout *layout, struct error *err)
{
	AUTO(sheet_cleanup) struct sheet *sheet = sheet_new(layout);
	struct strbuf line = { 0 };
	struct column_help column;

	if (!prepare_runs(sheet, &(struct compared_run){ timeline, NULL, query->span }, 1, query,
			  err))
		return NULL;
	const struct report *report = sheet->reports.items[0];

	for (size_t i = 0; layout_column_help(i, &column); i++)
		add_supported(&line, report, column.name, layout->hex_ids);
	vec_each (ratio, &report->schema.ratios)
		add_supported(&line, report, ratio->name, false);
	return strbuf_take(&line);
}

bool layout_column_help(size_t index, struct column_help *out)
{
	if (index < KEY_COUNT) {
		*out = (struct column_help){ key_kinds[index].name, key_kinds[index].help };
		return true;
	}
	const struct column_kind *kind = column_kind_at(index - KEY_COUNT);

	if (kind)
		*out = (struct column_help){ kind->name, kind->help };
	return kind;
}
