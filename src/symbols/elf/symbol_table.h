/* The functions in an ELF symbol table. */
#pragma once

#include "address_ranges.h"
#include "elf_file.h"

/* Borrows the file. */
struct symbol_table {
	const struct elf_file *file;
	struct elf_section symbols, strings;
	/* All the strings, once so many names were read one by one that this pays; until then NULL.
	 */
	char *text;
	size_t reads;
};

/* Adds a range for each function in the SHT_SYMTAB or SHT_DYNSYM of `file`, which may be NULL. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file, uint32_t type,
		       struct address_ranges *ranges);
void symbol_table_deinit(struct symbol_table *table);
/* The symbol as it is spelled in the file, to be freed; or NULL. */
char *symbol_table_name(struct symbol_table *table, const struct address_range *range);
