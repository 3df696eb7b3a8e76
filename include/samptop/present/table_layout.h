/* Layouts: which columns and rows of a query a command prints. */
#pragma once

#include "samptop/present/table.h"
#include "samptop/query/query.h"

struct table_layout {
	const char *columns; /* -cl, or NULL for the view's default */
	const char *sort;    /* or NULL */
	bool reverse;
	size_t limit; /* 0: all rows */
	/* PID and TID default to hex, as in the text tables of `view`. */
	bool hex_ids;
	/* Text tables mark noise beside the number; CSV and JSON need a column for it. */
	bool plain_numbers;
	/* For comparisons: counts per second. */
	bool per_second;
	/* Rows are the callers, or callees, of this function. At most one is set. */
	const char *callers, *callees;
};

struct table *layout_view(struct timeline *timeline, const struct query *query,
			  const struct table_layout *layout, struct error *err);

struct compared_run {
	struct timeline *timeline;
	const char *label;
	struct span span;
};

/* Old, new and change for two runs; for more, each run side by side under its label. The query's
 * span is not used. */
struct table *layout_diff(const struct compared_run *runs, size_t count, const struct query *query,
			  const struct table_layout *layout, struct error *err);
/* The line that -sc prints, for the caller to free. */
char *layout_supported_columns(struct timeline *timeline, const struct query *query,
			       const struct table_layout *layout, struct error *err);
