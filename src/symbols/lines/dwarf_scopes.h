/* An index of the namespaces, types and functions in the units of DWARF, whose entries point
 * neither from an address to its function nor to their parents. A unit is read on first need. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct dwarf_scopes;

/* Functions below `code_start` are left out. */
struct dwarf_scopes *dwarf_scopes_new(uint64_t code_start);
void dwarf_scopes_free(struct dwarf_scopes *scopes);
/* The function of a unit that has code at `address`. */
bool dwarf_scopes_function_at(struct dwarf_scopes *scopes, Dwarf_Die *unit, uint64_t address,
			      Dwarf_Die *function);
/* The namespace, type or function that an entry lies in. False at the top of its unit. */
bool dwarf_scopes_around(struct dwarf_scopes *scopes, Dwarf_Die *die, Dwarf_Die *scope);

/* Whether it is a nameless part of a function. */
static inline bool dwarf_tag_is_block(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}
