/* What comparisons are made of: matching rows between reports, and the change in one value. */
#pragma once

#include "column.h"
#include "samptop/query/diff.h"

/* The rows of several reports, matched by their keys. */
struct matches {
	size_t report_count;
	/* [match][report]: a row's place in that report's order, or ROW_NONE. */
	VEC(uint32_t) places;
};

/* The rows of the last report come first, in its order. A function also matches across a change
 * of its module's, process's or thread's name, where no other row could be meant. */
void matches_init(struct matches *matches, const struct report *const *reports, size_t count);
void matches_deinit(struct matches *matches);

static inline size_t matches_count(const struct matches *matches)
{
	return matches->places.count / matches->report_count;
}

static inline uint32_t matches_place(const struct matches *matches, size_t match, size_t report)
{
	return matches->places.items[match * matches->report_count + report];
}

/* A row and column of one run. `column.kind` is NULL if the run lacks the column. */
struct side {
	const struct report *report;
	uint32_t place;
	struct column column;
};

/* Removes `:old` or the like from a spelling, and returns the part, or -1. */
int compare_take_part(char *spelling);
/* Parses a column for each report. At least one must have it. */
bool compare_columns(const struct report *const *reports, size_t count, const char *spelling,
		     struct column *columns, struct error *err);
/* A row that a run lacks has no events there. */
struct value compare_read(const struct side *side, bool per_second);
struct value compare_sides(const struct side *old_side, const struct side *new_side,
			   enum diff_part part, bool per_second);
/* What to sort a part's values by. */
struct value compare_rank(struct value value, const struct column *column, enum diff_part part);
enum number_style compare_style(const struct column *column, enum diff_part part);
