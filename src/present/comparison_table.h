/* The table of one run, or of several that are compared. */
#pragma once

#include "samptop/present/table_layout.h"
#include "samptop/query/compare.h"

/* A table's column, for each of the runs. */
struct compared_column {
	struct column *by_run;
	/* The one run to show; or -1 for `part`, between the first run and the last. */
	int run;
	enum diff_part part;
};

/* A table's row: a match and, where there is a row per event, an index into `event_names`. */
struct comparison_line {
	uint32_t match, event;
};

struct comparison_table {
	struct table table;
	struct table_layout layout;
	/* With one run, each of its rows is a match. */
	VEC(struct report *) reports;
	struct row_matches matches;
	VEC(struct compared_column) columns;
	/* The selected events of all runs, and [event][run] their numbers there, or -1. */
	VEC(const char *) event_names;
	VEC(int) events;
	VEC(struct comparison_line) lines;
	/* The lines, as they are printed. */
	uint32_t *order;
};

/* Has no reports yet. table_free() frees it with them. */
struct comparison_table *comparison_table_new(const struct table_layout *layout);
void comparison_table_cleanup(struct comparison_table **comparison);
/* The column as the last run that has it parsed it. */
const struct column *compared_column_model(const struct comparison_table *comparison,
					   const struct compared_column *column);
/* The caller frees `by_run`. */
bool comparison_table_parse_column(const struct comparison_table *comparison, const char *spelling,
				   struct compared_column *column, struct error *err);
/* Copies the column. `label`, if not NULL, follows its name. */
void comparison_table_add_column(struct comparison_table *comparison,
				 const struct compared_column *column, const char *spelling,
				 const char *label);
/* Makes the lines, once the columns are added. `sort` may be NULL. */
void comparison_table_finish(struct comparison_table *comparison,
			     const struct compared_column *sort);
