/* Tells apart the static functions of one symbol table that have the name of another function. */
#pragma once

#include "samptop/base/keyset.h"
#include "symbol_table.h"

/* Zeroed, it has not read its table yet. */
struct namesakes {
	bool read;
	/* By the symbol's index. */
	struct keyset labels;
};

void namesakes_deinit(struct namesakes *namesakes);
/* For the local function `index`, whose symbol is `name`: its source file, such as `one.c` or
 * `util.c #2`, to be freed. NULL if it needs none. The first call may read all names. */
char *namesakes_label(struct namesakes *namesakes, const struct symbol_table *table, uint32_t index,
		      const char *name);
