/* A table ready to print: what `view`, `diff` and `-b` hand to `export`. */
#pragma once

#include "samptop/query/report.h"

struct table_column {
	char *spelling; /* as -cl spelled it: the name in CSV and JSON */
	char *header;   /* without the format: the name in a text table */
	bool is_text;
	/* For a text table. CSV and JSON hold plain numbers. */
	enum number_style style;
};

/* Values are computed when asked for, so a table takes no memory of its own per cell. */
struct table {
	struct table_column *columns;
	size_t column_count, row_count;
	struct value (*value)(const struct table *table, size_t row, size_t column);
	void (*destroy)(struct table *table);
	/* What a reader should know of the numbers, or NULL. No format includes it. */
	char *note;
};

/* Accepts NULL. */
void table_free(struct table *table);
