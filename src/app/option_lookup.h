/* Finds the option that a word stands for. As in vtl, long options take one dash or two, and any
 * clear prefix. */
#pragma once

#include "option_table.h"

/* Also finds any value that is joined to it: `--limit=5`, `-F99`. `modes` are those that the
 * command word allows. */
const struct option_spec *option_find(const struct option_spec *table, const char *typed,
				      unsigned modes, const char **value, struct error *err);
/* Whether `mode` has an option that is spelt as this one. */
bool option_check_mode(const struct option_spec *table, const struct option_spec *option,
		       enum app_mode mode, struct error *err);
