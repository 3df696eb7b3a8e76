/* Reading reports in tests, by the names of rows and columns. Each fails the test on an error. */
#pragma once

#include "samptop/present/table_layout.h"
#include "samptop/query/report.h"
#include "synthetic_run.h"

/* Over all of the run's time. `where` holds conditions separated by `;`, or is NULL. */
struct report *synthetic_report(struct synthetic_run *run, struct query query, const char *where);
/* The first row with this function or, where rows have none, this thread. */
size_t row_named(const struct report *report, const char *name);
struct value cell(const struct report *report, const char *name, const char *column);
/* Frees the table, and gives it as lines of comma-separated text, the header first. */
char *table_text(struct table *table);

#define assert_cell(report, name, column, expected)                                                \
	assert_near(cell(report, name, column).number, expected, 0.001)
#define assert_unknown(report, name, column) assert_true(isnan(cell(report, name, column).number))
