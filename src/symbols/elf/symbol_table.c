#include "symbol_table.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { MAX_DYNAMIC_ENTRIES = 1024 };

static bool is_function(const struct elf_file *file, const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;
	if (symbol->st_size || ELF64_ST_BIND(symbol->st_info) != STB_LOCAL)
		return true;
	/* Assembly code often has plain labels. Tools leave marks that look like them: annobin's
	 * are hidden, and on machines other than x86 `$x` and `$d` tell code from data. */
	return ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT &&
	       (file->machine == EM_X86_64 || file->machine == EM_386);
}

static void add_symbol(const struct elf_file *file, const Elf64_Sym *symbol, uint32_t index,
		       struct address_ranges *ranges)
{
	/* On 32-bit Arm the lowest bit stands for Thumb code. */
	uint64_t address = symbol->st_value - (file->machine == EM_ARM ? symbol->st_value % 2 : 0);

	if (!symbol->st_name || symbol->st_shndx == SHN_UNDEF || !is_function(file, symbol))
		return;
	if (symbol->st_size) {
		bool ifunc = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;

		address_ranges_add(ranges, address, symbol->st_size,
				   ifunc ? RANGE_IFUNC : RANGE_PLAIN, index);
	} else if (symbol->st_shndx < file->sections.count) {
		const struct elf_section *section = &file->sections.items[symbol->st_shndx];
		uint64_t at = address - section->address;

		if (section->flags & SHF_EXECINSTR && at < section->size)
			address_ranges_add(ranges, address, section->size - at, RANGE_OPEN_ENDED,
					   index);
	}
}

/* The value of an entry in the table that the dynamic linker reads, or 0. */
static uint64_t dynamic_value(const struct elf_file *file, const struct elf_segment *dynamic,
			      int32_t tag)
{
	struct elf_section part = { .offset = dynamic->offset, .size = dynamic->size };
	struct elf_window window = { file, &part };
	Elf64_Dyn wide;
	Elf32_Dyn narrow;

	for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
		if (file->wide && elf_window_read(&window, i * sizeof wide, &wide, sizeof wide) &&
		    wide.d_tag == tag)
			return wide.d_un.d_val;
		if (!file->wide &&
		    elf_window_read(&window, i * sizeof narrow, &narrow, sizeof narrow) &&
		    narrow.d_tag == tag)
			return narrow.d_un.d_val;
	}
	return 0;
}

/* Nothing states the table's size, but every linker puts one of these right after it. */
static bool find_without_sections(struct symbol_table *table)
{
	static const int32_t followers[] = { DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM };
	const struct elf_file *file = table->file;
	const struct elf_segment *dynamic = elf_file_segment(file, PT_DYNAMIC);

	if (!dynamic ||
	    !elf_file_loaded_from(file, dynamic_value(file, dynamic, DT_SYMTAB), &table->symbols) ||
	    !elf_file_loaded_from(file, dynamic_value(file, dynamic, DT_STRTAB), &table->strings))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(followers); i++) {
		uint64_t distance =
			dynamic_value(file, dynamic, followers[i]) - table->symbols.address;

		table->symbols.size = MIN(table->symbols.size, distance);
	}
	return true;
}

static bool find_table(struct symbol_table *table, uint32_t type)
{
	const struct elf_section *symbols = elf_file_section_of_type(table->file, type);
	const struct elf_section *strings = symbols ? elf_file_linked(table->file, symbols) : NULL;

	if (!strings)
		return type == SHT_DYNSYM && find_without_sections(table);
	table->symbols = *symbols;
	table->strings = *strings;
	return true;
}

void symbol_table_read(struct symbol_table *table, const struct elf_file *file, uint32_t type,
		       struct address_ranges *ranges)
{
	*table = (struct symbol_table){ file };
	if (!file || !find_table(table, type) || table->symbols.size > ELF_MAX_TABLE_BYTES)
		return;
	struct elf_window window = { file, &table->symbols };
	Elf64_Sym symbol;

	bool in_file = false;

	for (uint32_t i = 0; elf_window_symbol(&window, i, &symbol); i++) {
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE)
			in_file = symbol.st_name;
		table->has_local_functions |=
			in_file && symbol.st_info == ELF64_ST_INFO(STB_LOCAL, STT_FUNC) &&
			ELF64_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
		add_symbol(file, &symbol, i, ranges);
	}
}

void symbol_table_read_variables(const struct symbol_table *table, struct address_ranges *ranges)
{
	struct elf_window window = { table->file, &table->symbols };
	Elf64_Sym symbol;

	if (!table->symbols.size || table->symbols.size > ELF_MAX_TABLE_BYTES)
		return;
	for (uint32_t i = 0; elf_window_symbol(&window, i, &symbol); i++)
		if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_name &&
		    symbol.st_size && symbol.st_shndx != SHN_UNDEF)
			address_ranges_add(ranges, symbol.st_value, symbol.st_size, RANGE_PLAIN, i);
}

char *symbol_table_name(const struct symbol_table *table, uint32_t index, unsigned *binding)
{
	size_t size = table->file->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	struct elf_section entry = { .offset = table->symbols.offset + index * size, .size = size };
	Elf64_Sym symbol;

	if (!elf_window_symbol(&(struct elf_window){ table->file, &entry }, 0, &symbol))
		return NULL;
	*binding = ELF64_ST_BIND(symbol.st_info);
	return elf_file_string(table->file, &table->strings, symbol.st_name);
}
