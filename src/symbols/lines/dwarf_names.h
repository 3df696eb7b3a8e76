/* The names of functions in DWARF, which have no symbol if they were only ever inlined. */
#pragma once

#include "dwarf_scopes.h"
#include "samptop/base/intern.h"
#include "samptop/base/keyset.h"

struct dwarf_names {
	struct dwarf_scopes *scopes; /* borrowed */
	/* By the entry that declares the function. */
	struct keyset known;
	struct intern texts;
	bool demangler_hung;
};

void dwarf_names_init(struct dwarf_names *names, struct dwarf_scopes *scopes);
void dwarf_names_deinit(struct dwarf_names *names);
/* The name of a function or of an inlined copy, as its symbol would read. Without a linkage name it
 * has its namespaces and classes, but no parameters. Never NULL, and lasts as long as `names`. */
const char *dwarf_names_get(struct dwarf_names *names, Dwarf_Die *function);
