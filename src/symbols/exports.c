#include "samptop/symbols/exports.h"

#include <string.h>

#include "binary_lifetime.h"
#include "samptop/base/mem.h"

enum { MAX_NAMES_BYTES = 16 << 20 };

bool binary_has_section(const struct binary *binary, const char *name)
{
	const struct elf_file *file = binary_code(binary);

	return file && elf_file_section(file, name);
}

static uint64_t find_value(const struct elf_file *file, uint32_t type, const char *name)
{
	const struct elf_section *symbols = elf_file_section_of_type(file, type);
	const struct elf_section *strings = symbols ? elf_file_linked(file, symbols) : NULL;
	AUTO_FREE char *names = elf_file_contents(file, strings, MAX_NAMES_BYTES);
	struct elf_window window = { file, symbols };
	Elf64_Sym symbol;

	if (!strings || !names || symbols->size > ELF_MAX_TABLE_BYTES)
		return 0;
	for (uint64_t i = 0; elf_window_symbol(&window, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < strings->size &&
		    strcmp(names + symbol.st_name, name) == 0)
			return symbol.st_value;
	return 0;
}

uint64_t binary_find_export(const struct binary *binary, const char *name, uint64_t file_offset,
			    uint64_t address)
{
	const struct elf_file *file = binary_code(binary);

	if (!file || !file->wide)
		return 0;
	uint64_t value = find_value(file, SHT_DYNSYM, name);

	if (!value)
		value = find_value(file, SHT_SYMTAB, name);
	if (!value)
		return 0;
	/* A mapping is made of whole pages, so it may begin before its segment does. */
	vec_each (segment, &file->segments)
		if (segment->type == PT_LOAD && segment->flags & PF_X &&
		    file_offset < segment->offset + segment->size)
			return value + (address - file_offset) -
			       (segment->address - segment->offset);
	return 0;
}
