/* Two reports of the same keys, compared row by row in absolute units. */
#pragma once

#include "samptop/query/compare.h"

struct diff;

/* Borrows the reports, which were made with `by_name`, and must not be sorted meanwhile. With
 * `per_second`, counts are divided by the time for which their event was collected. */
struct diff *diff_new(const struct report *old_report, const struct report *new_report,
		      bool per_second);
void diff_free(struct diff *diff);

/* The rows of either report: at first, the largest change of the reference first. */
size_t diff_row_count(const struct diff *diff);
/* The report that has a row, the newer one if both do, and the row's number there. */
const struct report *diff_row(const struct diff *diff, size_t row, size_t *report_row);

struct diff_column {
	struct column old_column, new_column;
	enum diff_part part;
};

/* Parses a column of both reports, with `:old`, `:new` (the default), `:delta`, `:change` or
 * `:noise`, which is 1 for a change inside the noise. What only one report has is unknown in the
 * other. */
bool diff_column(const struct diff *diff, const char *spelling, struct diff_column *column,
		 struct error *err);
enum number_style diff_column_style(const struct diff_column *column);
/* A delta or change that is inside the noise has VALUE_NOISE. */
struct value diff_value(const struct diff *diff, size_t row, const struct diff_column *column);
/* Deltas and changes go by their size, whatever their sign. */
void diff_sort(struct diff *diff, const struct diff_column *column, bool reverse);
