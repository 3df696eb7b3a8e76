/* What commands print on stdout: tables, and wrapped text. */
#pragma once

#include "options.h"

/* Prints the line of -sc. */
bool print_supported_columns(const struct options *options, struct timeline *timeline,
			     const struct query *query, struct error *err);
/* Prints and frees a table, which may be NULL after a failure. */
bool print_table(const struct options *options, struct table *table);
/* Prints a term, which may be empty, and beside it safe text that is wrapped to 80 columns. */
void print_definition(const char *term, int indent, const char *text);
/* False if stdout takes no more. That is no error if the reader has just left, as `head` does. */
bool stdout_flush(struct error *err);
