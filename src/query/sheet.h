/* A sheet: the table of one run, or of several that are compared. */
#pragma once

#include "compare.h"
#include "samptop/present/table_layout.h"

/* A table's column, for each of the runs. */
struct sheet_column {
	struct column *by_run;
	/* The one run to show; or -1 for `part`, between the first run and the last. */
	int run;
	enum diff_part part;
};

/* A table's row: a match and, where there is a row per event, an index into `event_names`. */
struct sheet_line {
	uint32_t match, event;
};

struct sheet {
	struct table table;
	struct table_layout layout;
	/* With one run, each of its rows is a match. */
	VEC(struct report *) reports;
	struct matches matches;
	VEC(struct sheet_column) columns;
	/* The selected events of all runs, and [event][run] their numbers there, or -1. */
	VEC(const char *) event_names;
	VEC(int) events;
	VEC(struct sheet_line) lines;
	/* The lines, as they are printed. */
	uint32_t *order;
};

/* Has no reports yet. table_free() frees it with them. */
struct sheet *sheet_new(const struct table_layout *layout);
void sheet_cleanup(struct sheet **sheet);
/* The column as the last run that has it parsed it. */
const struct column *sheet_column_model(const struct sheet *sheet,
					const struct sheet_column *column);
/* Works on reports that are only prepared. The caller frees `by_run`. */
bool sheet_parse_column(const struct sheet *sheet, const char *spelling,
			struct sheet_column *column, struct error *err);
/* Copies the column. `label`, if not NULL, follows its name. */
void sheet_add_column(struct sheet *sheet, const struct sheet_column *column, const char *spelling,
		      const char *label);
/* Makes the lines, once the reports are filled and the columns added. `sort` may be NULL. */
void sheet_finish(struct sheet *sheet, const struct sheet_column *sort);
