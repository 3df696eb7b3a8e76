/* The functions and variables in an ELF symbol table. */
#pragma once

#include "address_ranges.h"
#include "elf_file.h"

/* Borrows the file. */
struct symbol_table {
	const struct elf_file *file;
	struct elf_section symbols, strings;
	/* It has some that are private to a source file, so it was not stripped of those. */
	bool has_local_functions;
};

/* Adds a range for each function in the SHT_SYMTAB or SHT_DYNSYM of `file`, which may be NULL. Its
 * value is the index of its symbol. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file, uint32_t type,
		       struct address_ranges *ranges);
/* The same for the variables of a table that has been read. */
void symbol_table_read_variables(const struct symbol_table *table, struct address_ranges *ranges);
/* A symbol's name, to be freed, and its STB_* binding; or NULL. */
char *symbol_table_name(const struct symbol_table *table, uint32_t index, unsigned *binding);
