/* Reads a grid's rows and cells. */
#include "samptop/base/ellipsize.h"
#include "samptop/present/grid.h"
#include "samptop/query/value_format.h"

bool field_is_sortable(const struct grid_field *field)
{
	return field->kind <= FIELD_NAME;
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
