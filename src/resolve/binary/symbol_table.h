/* The functions in an ELF symbol table. */
#pragma once

#include "elf_file.h"
#include "spans.h"

/* Needs no cleanup, and borrows the file. */
struct symbol_table {
	const struct elf_file *file;
	struct elf_section symbols, strings;
};

/* Adds a span for each function in the SHT_SYMTAB or SHT_DYNSYM of `file`, which may be NULL. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file, uint32_t type,
		       struct spans *spans);
/* The symbol as it is spelled in the file, to be freed; or NULL. */
char *symbol_table_name(const struct symbol_table *table, const struct span *span);
