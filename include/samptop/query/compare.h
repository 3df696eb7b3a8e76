/* What comparisons are made of: matching rows between reports, and the change in one value. */
#pragma once

#include "samptop/query/report.h"

enum diff_part { DIFF_OLD, DIFF_NEW, DIFF_DELTA, DIFF_CHANGE, DIFF_NOISE };

/* In place of a row that a report lacks. */
#define MATCH_NONE UINT32_MAX

/* The rows of several reports, matched by their keys. */
struct row_matches {
	size_t report_count;
	/* [match][report]: a row of that report, or MATCH_NONE. */
	VEC(uint32_t) rows;
};

/* The rows of the last report come first, in its order. A function also matches across a change
 * of its module's, process's or thread's name, where no other row could be meant. */
void row_matches_init(struct row_matches *matches, const struct report *const *reports,
		      size_t count);
void row_matches_deinit(struct row_matches *matches);

static inline size_t row_matches_count(const struct row_matches *matches)
{
	return matches->rows.count / matches->report_count;
}

static inline uint32_t row_matches_row(const struct row_matches *matches, size_t match,
				       size_t report)
{
	return matches->rows.items[match * matches->report_count + report];
}

/* A row and column of one run. `column.kind` is NULL if the run lacks the column. */
struct run_cell {
	const struct report *report;
	uint32_t row;
	struct column column;
};

/* Removes `:old` or the like from a spelling, and returns the part, or -1. */
int compare_take_part(char *spelling);
/* Parses a column for each report. At least one must have it. */
bool compare_columns(const struct report *const *reports, size_t count, const char *spelling,
		     struct column *columns, struct error *err);
/* The event of `report` by which to compare its running time with another's: its reference, or if
 * theirs differ, its timer. */
int compare_reference(const struct report *report, const struct report *other);
/* A row that a run lacks has no events there. */
struct value compare_read(const struct run_cell *cell, bool per_second);
struct value compare_cells(const struct run_cell *old_cell, const struct run_cell *new_cell,
			   enum diff_part part, bool per_second);
/* What to sort a part's values by. */
struct value compare_rank(struct value value, const struct column *column, enum diff_part part);
enum number_style compare_style(const struct column *column, enum diff_part part);
