/* What commands print on stdout: tables, and wrapped text. */
#pragma once

#include <sys/ioctl.h>

#include "options.h"
#include "samptop/present/grid.h"

/* Prints the line of -sc. */
bool print_supported_columns(const struct options *options, struct timeline *timeline,
			     const struct query *query, struct error *err);
/* Prints and frees a table, which may be NULL after a failure. */
bool print_table(const struct options *options, struct table *table);
/* The terminal's size, or that of a page. */
struct winsize page_size(void);
/* Prints and frees a grid, which may be NULL, as the screen would show it: in the terminal's width
 * and, unless --limit says otherwise, in its height less `other_lines`. */
void print_grid(const struct options *options, struct grid *grid, int other_lines);
/* Whether the options ask for an assembly listing, and not for a table of instructions. */
bool wants_assembly(const struct options *options);
bool print_assembly(const struct options *options, struct timeline *timeline,
		    const struct query *query, struct error *err);
/* Logs the new reasons for which machine code could not be had, each after `opening`. */
void log_code_problems(struct code_library *code, const char *opening);
/* Prints a term, which may be empty, and beside it safe text that is wrapped to 80 columns. */
void print_definition(const char *term, int indent, const char *text);
/* False if stdout takes no more. That is no error if the reader has just left, as `head` does. */
bool stdout_flush(struct error *err);
