/* Makes one name of all the symbols that a function has. */
#pragma once

#include "elf/namesakes.h"

struct alias_source {
	const struct symbol_table *table;
	const struct address_ranges *ranges;
	/* NULL for a table without local symbols. */
	struct namesakes *namesakes;
	bool *demangler_hung;
};

/* For a range of the table, to be freed; or NULL. With `as_target`, it is the name by which others
 * call it, which is that of an ifunc if it has one. */
char *aliases_name(const struct alias_source *source, const struct code_range *range,
		   bool as_target);
