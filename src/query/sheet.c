#include "sheet.h"

#include "sort.h"

static const struct report *const *reports_of(const struct sheet *sheet)
{
	return (const struct report *const *)sheet->reports.items;
}

static struct side side_of(const struct sheet *sheet, struct sheet_line line,
			   const struct sheet_column *column, size_t run)
{
	struct side side = { sheet->reports.items[run],
			     matches_place(&sheet->matches, line.match, run), column->by_run[run] };

	if (side.column.kind && column_is_per_event(&side.column)) {
		side.column.event = sheet->events.items[line.event * sheet->reports.count + run];
		if (side.column.event < 0)
			side.column.kind = NULL;
	}
	return side;
}

static struct value read_line(const struct sheet *sheet, struct sheet_line line,
			      const struct sheet_column *column)
{
	size_t last = sheet->reports.count - 1;

	if (!column_has(sheet_column_model(sheet, column), COLUMN_QUANTITY)) {
		struct side side = side_of(sheet, line, column, last);

		for (size_t run = last; run && (side.place == ROW_NONE || !side.column.kind);)
			side = side_of(sheet, line, column, --run);
		return compare_read(&side, false);
	}
	struct side side =
		side_of(sheet, line, column, column->run < 0 ? last : (size_t)column->run);

	if (column->run >= 0)
		return compare_read(&side, sheet->layout.per_second);
	struct side first = side_of(sheet, line, column, 0);

	return compare_sides(&first, &side, column->part, sheet->layout.per_second);
}

static struct value read_cell(const struct table *table, size_t row, size_t column)
{
	const struct sheet *sheet = (const struct sheet *)table;

	return read_line(sheet, sheet->lines.items[sheet->order[row]],
			 &sheet->columns.items[column]);
}

static void destroy(struct table *table)
{
	struct sheet *sheet = (struct sheet *)table;

	vec_each (report, &sheet->reports)
		report_free(*report);
	vec_each (column, &sheet->columns)
		free(column->by_run);
	vec_deinit(&sheet->reports);
	vec_deinit(&sheet->columns);
	vec_deinit(&sheet->event_names);
	vec_deinit(&sheet->events);
	vec_deinit(&sheet->lines);
	matches_deinit(&sheet->matches);
	free(sheet->order);
	free(sheet);
}

struct sheet *sheet_new(const struct table_layout *layout)
{
	struct sheet *sheet = mem_new(1, sizeof *sheet);

	sheet->table = (struct table){ .value = read_cell, .destroy = destroy };
	sheet->layout = *layout;
	return sheet;
}

void sheet_cleanup(struct sheet **sheet)
{
	if (*sheet)
		table_free(&(*sheet)->table);
}

const struct column *sheet_column_model(const struct sheet *sheet,
					const struct sheet_column *column)
{
	size_t run = sheet->reports.count - 1;

	while (!column->by_run[run].kind)
		run--;
	return &column->by_run[run];
}

bool sheet_parse_column(const struct sheet *sheet, const char *spelling,
			struct sheet_column *column, struct error *err)
{
	size_t count = sheet->reports.count;
	AUTO_FREE char *plain = str_dup(spelling);
	int part = count > 1 ? compare_take_part(plain) : -1;

	*column = (struct sheet_column){ .by_run = mem_new(count, sizeof *column->by_run),
					 .run = part < 0 ? (int)count - 1 : -1,
					 .part = part < 0 ? DIFF_NEW : (enum diff_part)part };
	if (!compare_columns(reports_of(sheet), count, plain, column->by_run, err))
		return false;
	const struct column *model = sheet_column_model(sheet, column);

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

static enum number_style style_of(const struct sheet *sheet, const struct sheet_column *column)
{
	const struct column *model = sheet_column_model(sheet, column);
	enum number_style style = compare_style(model, column->part);

	if (model->format != FORMAT_DEFAULT || column->part == DIFF_NOISE)
		return style;
	if (column_is_id(model) && sheet->layout.hex_ids)
		return STYLE_HEX;
	/* Some events are rarer than one a second. */
	if (style == STYLE_INTEGER && column_has(model, COLUMN_COUNT) && sheet->layout.per_second)
		return STYLE_RATIO;
	return style;
}

void sheet_add_column(struct sheet *sheet, const struct sheet_column *column, const char *spelling,
		      const char *label)
{
	struct table *table = &sheet->table;
	struct sheet_column copy = *column;
	AUTO_FREE char *header = spelling_header(spelling);
	AUTO_FREE char *safe_spelling = text_safe(spelling);
	AUTO_FREE char *safe_label = text_safe(label ? label : "");

	copy.by_run = mem_dup(column->by_run, sheet->reports.count, sizeof *copy.by_run);
	vec_push(&sheet->columns, copy);
	table->columns =
		mem_resize(table->columns, table->column_count + 1, sizeof *table->columns);
	table->columns[table->column_count++] = (struct table_column){
		.spelling = str_format("%s%s%s", safe_spelling, label ? "@" : "", safe_label),
		.header = str_format("%s%s%s", header, label ? "@" : "", safe_label),
		.is_text = column_is_text(sheet_column_model(sheet, column)),
		.style = style_of(sheet, column),
	};
}

static void add_event(struct sheet *sheet, const char *name)
{
	vec_each (known, &sheet->event_names)
		if (event_same_name(*known, name))
			return;
	vec_push(&sheet->event_names, name);
	vec_each (report, &sheet->reports)
		vec_push(&sheet->events, report_find_event(&(*report)->summary, name, NULL));
}

static bool has_samples(const struct sheet *sheet, struct sheet_line line, unsigned parts)
{
	for (size_t run = 0; run < sheet->reports.count; run++) {
		const struct report *report = sheet->reports.items[run];
		uint32_t place = matches_place(&sheet->matches, line.match, run);
		int event = sheet->events.items[line.event * sheet->reports.count + run];

		if (place != ROW_NONE && event >= 0 &&
		    rows_read(&report->rows, report->order.items[place], (size_t)event, parts)
			    .samples)
			return true;
	}
	return false;
}

/* Whether a column needs the rows of functions that only call others. */
static bool shows_callees(const struct sheet *sheet, const struct sheet_column *column)
{
	for (size_t run = 0; run < sheet->reports.count; run++) {
		const struct report *report = sheet->reports.items[run];
		const struct column *parsed = &column->by_run[run];

		if (report->inclusive || parsed->total ||
		    (parsed->ratio >= 0 && report->schema.bound.items[parsed->ratio].needs_stacks))
			return true;
	}
	return false;
}

static void add_lines(struct sheet *sheet, const uint32_t *matches)
{
	unsigned parts = PARTS_OWN;
	bool per_event = false;

	vec_each (column, &sheet->columns) {
		per_event |= column_is_per_event(sheet_column_model(sheet, column));
		parts |= shows_callees(sheet, column) ? PARTS_TOTAL : 0;
	}
	for (size_t i = 0; i < matches_count(&sheet->matches); i++) {
		for (uint32_t event = 0; event < sheet->event_names.count; event++) {
			struct sheet_line line = { matches[i], event };

			if (!has_samples(sheet, line, parts))
				continue;
			vec_push(&sheet->lines,
				 (struct sheet_line){ matches[i], per_event ? event : 0 });
			if (!per_event)
				break;
		}
	}
}

struct sorting {
	const struct sheet *sheet;
	const struct sheet_column *column;
};

static struct value rank(const struct sorting *by, struct sheet_line line)
{
	return compare_rank(read_line(by->sheet, line, by->column),
			    sheet_column_model(by->sheet, by->column), by->column->part);
}

static struct value rank_match(const void *context, uint32_t match)
{
	return rank(context, (struct sheet_line){ .match = match });
}

static struct value rank_line(const void *context, uint32_t line)
{
	const struct sorting *by = context;

	return rank(by, by->sheet->lines.items[line]);
}

static uint32_t *count_up(size_t count)
{
	uint32_t *numbers = mem_new(count, sizeof *numbers);

	for (uint32_t i = 0; i < count; i++)
		numbers[i] = i;
	return numbers;
}

/* Where runs are compared, sorts matches or lines by a part of their Estimate. */
static void sort_by_change(const struct sheet *sheet, uint32_t *ids, size_t count,
			   sort_reader *read, const char *spelling, bool reverse)
{
	struct sheet_column column;

	if (sheet->reports.count == 1 || !sheet->event_names.count)
		return;
	if (sheet_parse_column(sheet, spelling, &column, NULL))
		sort_by_value(ids, count, read, &(struct sorting){ sheet, &column }, reverse);
	free(column.by_run);
}

static void reverse_ids(uint32_t *ids, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		uint32_t id = ids[i];

		ids[i] = ids[count - 1 - i];
		ids[count - 1 - i] = id;
	}
}

void sheet_finish(struct sheet *sheet, const struct sheet_column *sort)
{
	const struct table_layout *layout = &sheet->layout;

	matches_init(&sheet->matches, reports_of(sheet), sheet->reports.count);
	vec_each (report, &sheet->reports)
		for (size_t i = 0; i < (*report)->summary.event_count; i++)
			if ((*report)->selected_events[i])
				add_event(sheet, (*report)->summary.events[i].name);
	AUTO_FREE uint32_t *matches = count_up(matches_count(&sheet->matches));

	sort_by_change(sheet, matches, matches_count(&sheet->matches), rank_match, "Estimate:delta",
		       false);
	add_lines(sheet, matches);
	size_t count = sheet->lines.count;

	sheet->order = count_up(count);
	sort_by_change(sheet, sheet->order, count, rank_line, "Estimate:noise", true);
	if (sort)
		sort_by_value(sheet->order, count, rank_line, &(struct sorting){ sheet, sort },
			      layout->reverse);
	else if (layout->reverse)
		reverse_ids(sheet->order, count);
	sheet->table.row_count = layout->limit && layout->limit < count ? layout->limit : count;
}
