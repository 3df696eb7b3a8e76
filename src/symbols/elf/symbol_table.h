/* The functions in an ELF symbol table. */
#pragma once

#include "address_ranges.h"
#include "elf_file.h"

/* Borrows the file. */
struct symbol_table {
	const struct elf_file *file;
	struct elf_section symbols, strings;
};

/* Adds a range for each function in the SHT_SYMTAB or SHT_DYNSYM of `file`, which may be NULL. Its
 * value is where its name is in `strings`. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file, uint32_t type,
		       struct address_ranges *ranges);
