/* Which inlined functions an address lies in, from the entries of DWARF. For one thread. */
#pragma once

#include <elfutils/libdw.h>
#include <stdint.h>

struct dwarf_inlines;

/* A function that was inlined, and the place of the call that it replaced. */
struct dwarf_inline {
	/* As its symbol would read. Lasts as long as the reader. */
	const char *name;
	/* As the unit's table of files has it. NULL and 0 if they are unknown. */
	const char *file;
	uint32_t line;
};

/* What lies below `code_start` was dropped by the linker. */
struct dwarf_inlines *dwarf_inlines_new(uint64_t code_start);
void dwarf_inlines_free(struct dwarf_inlines *inlines);
/* The name of the function round an address, and the bounds of that piece of it; or NULL. It lasts
 * as long as the reader. */
const char *dwarf_inlines_function(struct dwarf_inlines *inlines, Dwarf_Die *unit, uint64_t address,
				   uint64_t *start, uint64_t *size);
/* Outermost first, and valid until the next call. Quickest for addresses in order. */
const struct dwarf_inline *dwarf_inlines_find(struct dwarf_inlines *inlines, Dwarf_Die *unit,
					      uint64_t address, size_t *count);
