#include "samptop/present/grid.h"

#include "grid_fields.h"
#include "samptop/present/explain.h"
#include "samptop/present/skid.h"
#include "samptop/present/wait_text.h"
#include "samptop/query/details.h"
#include "samptop/query/value_format.h"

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

double grid_kernel_percent(const struct grid *grid, size_t row)
{
	size_t index = grid->diff ? SIZE_MAX : grid_find_field(grid, "%Kern");

	return index == SIZE_MAX ? NAN : grid_value(grid, row, &grid->fields.items[index]).number;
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
