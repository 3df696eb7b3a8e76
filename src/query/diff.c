#include "samptop/query/diff.h"

#include <string.h>

#include "samptop/query/sort.h"

enum { OLD, NEW, RUN_COUNT };

struct diff {
	const struct report *reports[RUN_COUNT];
	bool per_second;
	struct row_matches matches;
	/* The matches in their current order, and as they were first sorted. */
	uint32_t *order, *first_order;
};

static const struct column *either(const struct diff_column *column)
{
	return column->new_column.kind ? &column->new_column : &column->old_column;
}

static struct value read_match(const struct diff *diff, uint32_t match,
			       const struct diff_column *column)
{
	struct run_cell old_cell = { diff->reports[OLD],
				     row_matches_row(&diff->matches, match, OLD),
				     column->old_column };
	struct run_cell new_cell = { diff->reports[NEW],
				     row_matches_row(&diff->matches, match, NEW),
				     column->new_column };

	return compare_cells(&old_cell, &new_cell, column->part, diff->per_second);
}

struct diff_sorting {
	const struct diff *diff;
	const struct diff_column *column;
};

static struct value read_rank(const void *context, uint32_t match)
{
	const struct diff_sorting *by = context;

	return compare_rank(read_match(by->diff, match, by->column), either(by->column),
			    by->column->part);
}

struct diff *diff_new(const struct report *old_report, const struct report *new_report,
		      bool per_second)
{
	struct diff *diff = mem_new(1, sizeof *diff);
	struct diff_column reference = { column_estimate(compare_reference(old_report, new_report)),
					 column_estimate(compare_reference(new_report, old_report)),
					 DIFF_DELTA };

	*diff = (struct diff){ { old_report, new_report }, per_second };
	row_matches_init(&diff->matches, diff->reports, RUN_COUNT);
	size_t count = diff_row_count(diff);

	diff->order = sort_ids_new(count);
	sort_by_value(diff->order, count, read_rank, &(struct diff_sorting){ diff, &reference },
		      false);
	diff->first_order = mem_dup(diff->order, count, sizeof *diff->order);
	return diff;
}

void diff_free(struct diff *diff)
{
	if (!diff)
		return;
	row_matches_deinit(&diff->matches);
	free(diff->order);
	free(diff->first_order);
	free(diff);
}

size_t diff_row_count(const struct diff *diff)
{
	return row_matches_count(&diff->matches);
}

const struct report *diff_row(const struct diff *diff, size_t row, size_t *report_row)
{
	size_t run =
		row_matches_row(&diff->matches, diff->order[row], NEW) == MATCH_NONE ? OLD : NEW;

	*report_row = row_matches_row(&diff->matches, diff->order[row], run);
	return diff->reports[run];
}

bool diff_column(const struct diff *diff, const char *spelling, struct diff_column *column,
		 struct error *err)
{
	AUTO_FREE char *plain = str_dup(spelling);
	int part = compare_take_part(plain);
	struct column columns[RUN_COUNT];

	if (!compare_columns(diff->reports, RUN_COUNT, plain, columns, err))
		return false;
	*column = (struct diff_column){ columns[OLD], columns[NEW],
					part < 0 ? DIFF_NEW : (enum diff_part)part };
	return true;
}

enum number_style diff_column_style(const struct diff_column *column)
{
	return compare_style(either(column), column->part);
}

struct value diff_value(const struct diff *diff, size_t row, const struct diff_column *column)
{
	return read_match(diff, diff->order[row], column);
}

void diff_sort(struct diff *diff, const struct diff_column *column, bool reverse)
{
	size_t count = diff_row_count(diff);

	memcpy(diff->order, diff->first_order, count * sizeof *diff->order);
	sort_by_value(diff->order, count, read_rank, &(struct diff_sorting){ diff, column },
		      reverse);
}
