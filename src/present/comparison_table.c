#include "comparison_table.h"

#include "samptop/present/skid.h"
#include "samptop/query/details.h"
#include "samptop/query/sort.h"

static const struct report *const *reports_of(const struct comparison_table *comparison)
{
	return (const struct report *const *)comparison->reports.items;
}

/* With a bare measure made into that of one of the table's events. */
static struct column column_of(const struct comparison_table *comparison,
			       const struct compared_column *column, uint32_t event, size_t run)
{
	struct column own = column->by_run[run];

	if (own.kind && column_is_per_event(&own)) {
		own.event = comparison->events.items[event * comparison->reports.count + run];
		if (own.event < 0)
			own.kind = NULL;
	}
	return own;
}

static struct run_cell cell_of(const struct comparison_table *comparison,
			       struct comparison_line line, const struct compared_column *column,
			       size_t run)
{
	return (struct run_cell){ comparison->reports.items[run],
				  row_matches_row(&comparison->matches, line.match, run),
				  column_of(comparison, column, line.event, run) };
}

static struct value read_line(const struct comparison_table *comparison,
			      struct comparison_line line, const struct compared_column *column)
{
	size_t last = comparison->reports.count - 1;

	if (!column_has(compared_column_model(comparison, column), COLUMN_QUANTITY)) {
		struct run_cell cell = cell_of(comparison, line, column, last);

		for (size_t run = last; run && (cell.row == MATCH_NONE || !cell.column.kind);)
			cell = cell_of(comparison, line, column, --run);
		return compare_read(&cell, false);
	}
	struct run_cell cell =
		cell_of(comparison, line, column, column->run < 0 ? last : (size_t)column->run);

	if (column->run >= 0)
		return compare_read(&cell, comparison->layout.per_second);
	struct run_cell first = cell_of(comparison, line, column, 0);

	return compare_cells(&first, &cell, column->part, comparison->layout.per_second);
}

static struct value read_cell(const struct table *table, size_t row, size_t column)
{
	const struct comparison_table *comparison = (const struct comparison_table *)table;

	return read_line(comparison, comparison->lines.items[comparison->order[row]],
			 &comparison->columns.items[column]);
}

static void destroy(struct table *table)
{
	struct comparison_table *comparison = (struct comparison_table *)table;

	vec_each (report, &comparison->reports)
		report_free(*report);
	vec_each (column, &comparison->columns)
		free(column->by_run);
	vec_deinit(&comparison->reports);
	vec_deinit(&comparison->columns);
	vec_deinit(&comparison->event_names);
	vec_deinit(&comparison->events);
	vec_deinit(&comparison->lines);
	row_matches_deinit(&comparison->matches);
	free(comparison->order);
	free(comparison);
}

struct comparison_table *comparison_table_new(const struct table_layout *layout)
{
	struct comparison_table *comparison = mem_new(1, sizeof *comparison);

	comparison->table = (struct table){ .value = read_cell, .destroy = destroy };
	comparison->layout = *layout;
	return comparison;
}

void comparison_table_cleanup(struct comparison_table **comparison)
{
	if (*comparison)
		table_free(&(*comparison)->table);
}

const struct column *compared_column_model(const struct comparison_table *comparison,
					   const struct compared_column *column)
{
	size_t run = comparison->reports.count - 1;

	while (!column->by_run[run].kind)
		run--;
	return &column->by_run[run];
}

bool comparison_table_parse_column(const struct comparison_table *comparison, const char *spelling,
				   struct compared_column *column, struct error *err)
{
	size_t count = comparison->reports.count;
	AUTO_FREE char *plain = str_dup(spelling);
	int part = count > 1 ? compare_take_part(plain) : -1;

	*column = (struct compared_column){ .by_run = mem_new(count, sizeof *column->by_run),
					    .run = part < 0 ? (int)count - 1 : -1,
					    .part = part < 0 ? DIFF_NEW : (enum diff_part)part };
	if (!compare_columns(reports_of(comparison), count, plain, column->by_run, err))
		return false;
	const struct column *model = compared_column_model(comparison, column);

	if (count > 1 && column_has(model, COLUMN_SHARE))
		return error_usage(err,
				   "column '%s': a share moves when other rows do, so runs are "
				   "compared in absolute units; use Estimate or %%CPU",
				   spelling);
	if (part >= 0 && !column_has(model, COLUMN_QUANTITY))
		return error_usage(err, "column '%s': only measures and ratios can be compared",
				   spelling);
	return true;
}

static enum number_style style_of(const struct comparison_table *comparison,
				  const struct compared_column *column)
{
	const struct column *model = compared_column_model(comparison, column);
	enum number_style style = compare_style(model, column->part);

	if (model->format != FORMAT_DEFAULT || column->part == DIFF_NOISE)
		return style;
	if (column_is_id(model) && comparison->layout.hex_ids)
		return STYLE_HEX;
	/* Some events are rarer than one a second. */
	if (style == STYLE_INTEGER && column_has(model, COLUMN_CUMULATIVE) &&
	    comparison->layout.per_second)
		return STYLE_RATIO;
	return style;
}

void comparison_table_add_column(struct comparison_table *comparison,
				 const struct compared_column *column, const char *spelling,
				 const char *label)
{
	struct table *table = &comparison->table;
	struct compared_column copy = *column;
	AUTO_FREE char *header = text_safe(spelling);
	AUTO_FREE char *safe_spelling = text_safe(spelling);
	AUTO_FREE char *safe_label = text_safe(label ? label : "");

	spelling_take_format(header);
	copy.by_run = mem_dup(column->by_run, comparison->reports.count, sizeof *copy.by_run);
	vec_push(&comparison->columns, copy);
	table->columns =
		mem_resize(table->columns, table->column_count + 1, sizeof *table->columns);
	table->columns[table->column_count++] = (struct table_column){
		.spelling = str_format("%s%s%s", safe_spelling, label ? "@" : "", safe_label),
		.header = str_format("%s%s%s", header, label ? "@" : "", safe_label),
		.is_text = column_is_text(compared_column_model(comparison, column)),
		.style = style_of(comparison, column),
	};
}

static void add_event(struct comparison_table *comparison, const char *name)
{
	vec_each (known, &comparison->event_names)
		if (event_same_name(*known, name))
			return;
	vec_push(&comparison->event_names, name);
	vec_each (report, &comparison->reports)
		vec_push(&comparison->events,
			 report_find_event(report_summary(*report), name, NULL));
}

static bool has_samples(const struct comparison_table *comparison, struct comparison_line line,
			bool with_callees)
{
	for (size_t run = 0; run < comparison->reports.count; run++) {
		const struct report *report = comparison->reports.items[run];
		uint32_t row = row_matches_row(&comparison->matches, line.match, run);
		int event = comparison->events.items[line.event * comparison->reports.count + run];

		if (row != MATCH_NONE && event >= 0 &&
		    report_row_has_samples(report, row, event, with_callees))
			return true;
	}
	return false;
}

/* Whether a column needs the rows of functions that only call others. */
static bool shows_callees(const struct comparison_table *comparison,
			  const struct compared_column *column)
{
	for (size_t run = 0; run < comparison->reports.count; run++)
		if (report_column_has_callees(comparison->reports.items[run], &column->by_run[run]))
			return true;
	return false;
}

static void add_lines(struct comparison_table *comparison, const uint32_t *matches)
{
	bool per_event = false, with_callees = false;

	vec_each (column, &comparison->columns) {
		per_event |= column_is_per_event(compared_column_model(comparison, column));
		with_callees |= shows_callees(comparison, column);
	}
	for (size_t i = 0; i < row_matches_count(&comparison->matches); i++) {
		for (uint32_t event = 0; event < comparison->event_names.count; event++) {
			struct comparison_line line = { matches[i], event };

			if (!has_samples(comparison, line, with_callees))
				continue;
			vec_push(&comparison->lines,
				 (struct comparison_line){ matches[i], per_event ? event : 0 });
			if (!per_event)
				break;
		}
	}
}

struct comparison_sorting {
	const struct comparison_table *comparison;
	const struct compared_column *column;
};

static struct value rank(const struct comparison_sorting *by, struct comparison_line line)
{
	return compare_rank(read_line(by->comparison, line, by->column),
			    compared_column_model(by->comparison, by->column), by->column->part);
}

static struct value rank_match(const void *context, uint32_t match)
{
	return rank(context, (struct comparison_line){ .match = match });
}

static struct value rank_line(const void *context, uint32_t line)
{
	const struct comparison_sorting *by = context;

	return rank(by, by->comparison->lines.items[line]);
}

/* Where runs are compared, sorts matches or lines by a part of their Estimate. */
static void sort_by_change(const struct comparison_table *comparison, uint32_t *ids, size_t count,
			   sort_reader *read, const char *spelling, bool reverse)
{
	struct compared_column column;

	if (comparison->reports.count == 1 || !comparison->event_names.count)
		return;
	if (comparison_table_parse_column(comparison, spelling, &column, NULL))
		sort_by_value(ids, count, read, &(struct comparison_sorting){ comparison, &column },
			      reverse);
	free(column.by_run);
}

static char *describe_skid(const struct comparison_table *comparison)
{
	struct skid_doubts doubts = { 0 };

	vec_each (column, &comparison->columns) {
		for (size_t run = 0; run < comparison->reports.count; run++) {
			for (uint32_t event = 0; event < comparison->event_names.count; event++) {
				struct column read = column_of(comparison, column, event, run);

				skid_doubts_add(&doubts, comparison->reports.items[run], &read);
			}
		}
	}
	return skid_doubts_finish(&doubts);
}

static void reverse_ids(uint32_t *ids, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		uint32_t id = ids[i];

		ids[i] = ids[count - 1 - i];
		ids[count - 1 - i] = id;
	}
}

void comparison_table_finish(struct comparison_table *comparison,
			     const struct compared_column *sort)
{
	const struct table_layout *layout = &comparison->layout;

	row_matches_init(&comparison->matches, reports_of(comparison), comparison->reports.count);
	/* The first event decides the order of the rows. */
	vec_each (report, &comparison->reports) {
		const struct report_summary *summary = report_summary(*report);
		int reference = compare_reference(
			*report, comparison->reports.items[report == comparison->reports.items
								   ? comparison->reports.count - 1
								   : 0]);

		if (summary->reference_changes && summary->events[reference].selected)
			add_event(comparison, summary->events[reference].name);
	}
	vec_each (report, &comparison->reports)
		for (size_t i = 0; i < report_summary(*report)->event_count; i++)
			if (report_summary(*report)->events[i].selected)
				add_event(comparison, report_summary(*report)->events[i].name);
	AUTO_FREE uint32_t *matches = sort_ids_new(row_matches_count(&comparison->matches));

	sort_by_change(comparison, matches, row_matches_count(&comparison->matches), rank_match,
		       "Estimate:delta", false);
	add_lines(comparison, matches);
	size_t count = comparison->lines.count;

	comparison->order = sort_ids_new(count);
	sort_by_change(comparison, comparison->order, count, rank_line, "Estimate:noise", true);
	if (sort)
		sort_by_value(comparison->order, count, rank_line,
			      &(struct comparison_sorting){ comparison, sort }, layout->reverse);
	else if (layout->reverse)
		reverse_ids(comparison->order, count);
	comparison->table.note = describe_skid(comparison);
	comparison->table.row_count =
		layout->limit && layout->limit < count ? layout->limit : count;
}
