#include "samptop/present/grid.h"

#include <string.h>

#include "grid_fields.h"
#include "samptop/base/ellipsize.h"
#include "samptop/present/explain.h"
#include "samptop/present/skid.h"
#include "samptop/present/wait_text.h"
#include "samptop/query/details.h"
#include "samptop/query/value_format.h"

void sorting_set(struct grid_sorting *sorting, const char *id, const char *event, const char *ratio)
{
	struct grid_sorting changed = { str_dup(id), str_dup(event), str_dup(ratio),
					.shown = sorting->shown, .hidden = sorting->hidden };

	free(sorting->id);
	free(sorting->event);
	free(sorting->ratio);
	*sorting = changed;
}

void sorting_copy(struct grid_sorting *to, const struct grid_sorting *from)
{
	sorting_deinit(to);
	sorting_set(to, from->id, from->event, from->ratio);
	to->reverse = from->reverse;
	strlist_extend(&to->shown, &from->shown);
	strlist_extend(&to->hidden, &from->hidden);
}

void sorting_deinit(struct grid_sorting *sorting)
{
	sorting_set(sorting, NULL, NULL, NULL);
	strlist_deinit(&sorting->shown);
	strlist_deinit(&sorting->hidden);
}

void sorting_choose(struct grid_sorting *sorting, enum field_kind kind, const char *title)
{
	if (kind == FIELD_MEASURE)
		sorting_set(sorting, title, sorting->event, sorting->ratio);
	else
		sorting_set(sorting, title, kind == FIELD_EVENT ? title : NULL,
			    kind == FIELD_RATIO ? title : NULL);
}

void sorting_show(struct grid_sorting *sorting, const char *title, bool shown)
{
	struct strlist *undone = shown ? &sorting->hidden : &sorting->shown;
	int index = strlist_find(undone, title);

	if (index >= 0) {
		free(undone->items[index]);
		undone->items[index] = undone->items[--undone->count];
	}
	if (strlist_find(shown ? &sorting->shown : &sorting->hidden, title) < 0)
		strlist_add(shown ? &sorting->shown : &sorting->hidden, title);
}

bool field_is_sortable(const struct grid_field *field)
{
	return field->kind <= FIELD_NAME;
}

static size_t usual_field(const struct grid *grid, const struct grid_spec *spec)
{
	size_t index = grid_find_field(grid, grid->diff ? "Delta" : NULL);

	if (spec->by_total)
		index = grid_find_field(grid,
					report_summary(grid->report)->time ? "%All" : "Total");
	return index == SIZE_MAX ? 0 : index;
}

static void sort(struct grid *grid, const struct grid_spec *spec)
{
	size_t chosen = grid_find_field(grid, spec->sorting->id);

	grid->usual = usual_field(grid, spec);
	grid->sorted = chosen == SIZE_MAX ? grid->usual : chosen;
	grid->reverse = spec->sorting->reverse;
	const struct grid_field *field = &grid->fields.items[grid->sorted];

	if (spec->fixed_order || !field->column.kind)
		return;
	if (grid->diff) {
		diff_sort(grid->diff, &field->diff_column, grid->reverse);
		return;
	}
	if (report_column_has_callees(grid->report, &field->column))
		report_show_callers(grid->report, true);
	report_sort(grid->report, &field->column, grid->reverse);
}

void grid_arrange(struct grid *grid, const struct grid_spec *spec)
{
	if (!grid->diff)
		report_show_callers(grid->report, !spec->without_callers);
	grid_choose_fields(grid, spec);
	sort(grid, spec);
}

struct grid *grid_new(struct report *report, struct report *old_report, bool per_second,
		      const struct grid_spec *spec)
{
	struct grid *grid = mem_new(1, sizeof *grid);

	*grid = (struct grid){ report, old_report };
	if (!report || !report_summary(report)->plan) {
		grid_free(grid);
		return NULL;
	}
	if (old_report)
		grid->diff = diff_new(old_report, report, per_second);
	grid_arrange(grid, spec);
	return grid;
}

struct grid *grid_of_query(struct timeline *timeline, struct query query, const char *sort,
			   bool reverse, struct error *err)
{
	const struct table_view *view = view_for_keys(query.keys & ~(unsigned)BY_REASON);
	struct grid_sorting sorting = { (char *)sort, .reverse = reverse };
	struct column column = { .event = -1 };

	if (query.keys & ~(view->keys | BY_REASON | BY_INLINED))
		view = &any_keys_view;
	query.keys |= view->keys;
	query.columns = query.time == TIME_RUNNING ? view->columns : &wait_row_columns;
	query.totals = query.keys & BY_FUNCTION;
	query.fold_idle = true;
	struct report *report = report_new(timeline, &query, err);

	if (report && sort && !table_view_has_name(view, sort) &&
	    !report_column(report, sort, &column, err))
		report_free(TAKE(report));
	if (report && column.event >= 0)
		sorting.event = (char *)report_summary(report)->events[column.event].name;
	return grid_new(report, NULL, false,
			&(struct grid_spec){ view, &sorting, query.totals, .without_callers = true,
					     .any_sort_column = true });
}

void grid_free(struct grid *grid)
{
	if (!grid)
		return;
	diff_free(grid->diff);
	report_free(grid->report);
	report_free(grid->old_report);
	vec_deinit(&grid->fields);
	free(grid);
}

size_t grid_row_count(const struct grid *grid)
{
	return grid->diff ? diff_row_count(grid->diff) : report_row_count(grid->report);
}

const struct report *grid_source(const struct grid *grid, size_t row, size_t *report_row)
{
	*report_row = row;
	return grid->diff ? diff_row(grid->diff, row, report_row) : grid->report;
}

struct row_info grid_row(const struct grid *grid, size_t row)
{
	const struct report *report = grid_source(grid, row, &row);

	return report_row(report, row);
}

uint64_t grid_row_identity(const struct grid *grid, size_t row)
{
	const struct report *report = grid_source(grid, row, &row);

	return report_row_identity(report, row);
}

size_t grid_find(const struct grid *grid, uint64_t identity)
{
	for (size_t row = 0, count = grid_row_count(grid); row < count; row++)
		if (grid_row_identity(grid, row) == identity)
			return row;
	return SIZE_MAX;
}

static struct value read_part(const struct grid *grid, size_t row, struct diff_column column,
			      enum diff_part part)
{
	column.part = part;
	return diff_value(grid->diff, row, &column);
}

/* A side that has not looked up all its source lines counts their samples in rows without a line.
 * So where it has nothing, and in those rows, it says nothing about the other side. */
struct value grid_compare(const struct grid *grid, size_t row, const struct diff_column *column,
			  enum diff_part part)
{
	const struct report *const sides[] = {
		[DIFF_OLD] = grid->old_report, [DIFF_NEW] = grid->report
	};

	for (enum diff_part side = DIFF_OLD; side <= DIFF_NEW; side++) {
		if (!report_summary(sides[side])->lines_pending)
			continue;
		bool is_empty = read_part(grid, row, *column, side).number == 0;
		bool alone = !report_summary(sides[!side])->lines_pending;

		if (part >= DIFF_DELTA ? is_empty || (alone && !grid_row(grid, row).file)
				       : is_empty && part == side)
			return value_of(NAN);
	}
	return read_part(grid, row, *column, part);
}

struct value grid_value(const struct grid *grid, size_t row, const struct grid_field *field)
{
	return grid->diff ? grid_compare(grid, row, &field->diff_column, field->diff_column.part)
			  : report_value(grid->report, row, &field->column);
}

bool grid_has_few_samples(const struct grid *grid, size_t row, double least)
{
	return !grid->diff && report_value(grid->report, row, &grid->samples).number < least;
}

double grid_kernel_percent(const struct grid *grid, size_t row)
{
	size_t index = grid->diff ? SIZE_MAX : grid_find_field(grid, "%Kern");

	return index == SIZE_MAX ? NAN : grid_value(grid, row, &grid->fields.items[index]).number;
}

char *grid_name(const struct grid *grid, size_t row, const struct grid_field *field, int width)
{
	const struct report *report = grid_source(grid, row, &row);
	const struct column *column =
		report == grid->report ? &field->column : &field->diff_column.old_column;
	char digits[TEXT_NUMBER_SIZE];

	if (field->name->text) {
		struct row_info info = report_row(report, row);

		return field->name->text(&info, width);
	}
	struct value value = column->kind ? report_value(report, row, column) : value_of(NAN);

	if (column->kind && column_is_text(column) && !value.text)
		value.text = field->name->optional ? "" : "[unknown]";
	return ellipsize_middle(value_format(digits, &value, STYLE_INTEGER), width);
}

static char *explain_change(const struct grid *grid, size_t row)
{
	struct value old_value = grid_compare(grid, row, &grid->compared, DIFF_OLD);
	struct value new_value = grid_compare(grid, row, &grid->compared, DIFF_NEW);
	struct value delta = grid_compare(grid, row, &grid->compared, DIFF_DELTA);
	enum number_style style = grid->fields.items[DIFF_OLD].style;
	char before[TEXT_NUMBER_SIZE], after[TEXT_NUMBER_SIZE];
	const char *verdict =
		delta.number > 0 ? "a rise beyond the noise" : "a fall beyond the noise";

	if (isnan(delta.number))
		verdict = "the change is unknown";
	else if (delta.marks & VALUE_NOISE || delta.number == 0)
		verdict = "no change beyond the noise";
	return str_format("%s in the baseline, %s in this window: %s",
			  value_format(before, &old_value, style),
			  value_format(after, &new_value, style), verdict);
}

char *grid_explain(const struct grid *grid, size_t row)
{
	const struct grid_field *fields = grid->fields.items;

	if (grid->diff)
		return explain_change(grid, row);
	return explain_cell(grid->report, row,
			    &fields[fields[grid->sorted].name ? grid->usual : grid->sorted].column);
}

char *grid_skid_note(const struct grid *grid)
{
	const struct column *sorted = &grid->fields.items[grid->sorted].column;
	struct skid_doubts doubts = { 0 };

	skid_doubts_add(&doubts, grid->report, &grid->samples);
	skid_doubts_add(&doubts, grid->report, sorted);
	return skid_doubts_finish(&doubts);
}
