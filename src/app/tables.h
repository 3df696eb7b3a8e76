/* What the commands that print tables share: the ratio columns, and printing a view. */
#pragma once

#include "options.h"

/* The ratios to show beside those that a result was saved with. */
struct extra_ratios {
	/* Named with --ratio: a result that lacks their events is wrong usage. */
	struct ratio_list wanted;
	struct registry *registry;
	struct kernel kernel;
};

bool extra_ratios_init(struct extra_ratios *ratios, const struct options *options,
		       struct error *err);
void extra_ratios_deinit(struct extra_ratios *ratios);
/* `NAME=FORMULA`, or the name of a ratio in the library. */
bool extra_ratios_add(struct extra_ratios *ratios, const char *definition, struct error *err);
/* The query of the VIEW options, with these ratios. */
struct query extra_ratios_query(struct extra_ratios *ratios, const struct options *options,
				struct span span);

/* The layout of the VIEW options. */
struct table_layout tables_layout(const struct options *options);
/* Prints the line of -sc. */
bool tables_print_columns(const struct options *options, struct timeline *timeline,
			  const struct query *query, struct error *err);
/* Prints and frees a table, which may be NULL after a failure. */
bool tables_print(const struct options *options, struct table *table);
