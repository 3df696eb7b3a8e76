#include "dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <endian.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "spans.h"

/* All other sections are hidden from libdw. It would read and unpack them too, and would follow
 * `.gnu_debugaltlink` to any file at all and map it. */
static const char *const needed_sections[] = {
	"info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists",
};

enum { MAX_UNIT_RANGES = 8 << 20 };

struct handle {
	Elf *elf;
	Dwarf *dwarf;
};

struct dwarf_lines {
	struct handle main, shared;
	/* Our own index, because clang writes no .debug_aranges. A span's name is its unit's. */
	struct spans ranges;
	VEC(Dwarf_Die) units;
};

static bool is_needed(const char *section)
{
	if (!text_starts_with(section, ".debug_") && !text_starts_with(section, ".zdebug_"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(needed_sections); i++)
		if (strcmp(strchr(section, '_') + 1, needed_sections[i]) == 0)
			return true;
	return false;
}

static uint64_t unpacked_size(const struct elf_file *file, const struct elf_section *section)
{
	uint64_t size = 0;
	uint32_t narrow = 0;

	if (section->flags & SHF_COMPRESSED && file->wide)
		elf_file_read(file, section, offsetof(Elf64_Chdr, ch_size), &size, sizeof size);
	else if (section->flags & SHF_COMPRESSED)
		elf_file_read(file, section, offsetof(Elf32_Chdr, ch_size), &narrow, sizeof narrow);
	else if (section->name[1] == 'z' &&
		 elf_file_read(file, section, strlen("ZLIB"), &size, sizeof size))
		size = be64toh(size);
	return MAX(section->size, size + narrow);
}

uint64_t dwarf_lines_cost(const struct elf_file *file)
{
	uint64_t bytes = 0;

	vec_each (section, &file->sections)
		if (section->type != SHT_NOBITS && is_needed(section->name))
			bytes += MIN(unpacked_size(file, section), DWARF_MAX_BYTES + 1);
	return bytes;
}

/* Changes only libelf's copy of the headers. */
static bool hide_sections(Elf *elf, const struct elf_file *file)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		size_t index = elf_ndxscn(section);
		GElf_Shdr header;

		if (index >= file->sections.count || !gelf_getshdr(section, &header))
			return false;
		if (is_needed(file->sections.items[index].name) || header.sh_type == SHT_STRTAB)
			continue;
		header.sh_type = SHT_NOBITS;
		header.sh_name = 0;
		if (!gelf_update_shdr(section, &header))
			return false;
	}
	return true;
}

/* ELF_C_READ copies, where a mapping would raise SIGBUS once the file is cut short. */
static bool handle_open(struct handle *handle, const struct elf_file *file)
{
	if (dwarf_lines_cost(file) > DWARF_MAX_BYTES || elf_file_changed(file))
		return false;
	handle->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!handle->elf || !hide_sections(handle->elf, file))
		return false;
	handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	elf_cntl(handle->elf, ELF_C_FDDONE);
	return handle->dwarf && !elf_file_changed(file);
}

static void handle_close(struct handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->elf);
}

/* A skeleton unit has its ranges and lines with it, so split DWARF needs no .dwo file. */
static void list_units(struct dwarf_lines *lines)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(lines->main.dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			vec_push(&lines->units, die);
}

/* Backwards: an inline function that several units have is the first one's, and of equal spans
 * the last added wins. Code that the linker dropped is left at addresses below all code. */
static void index_units(struct dwarf_lines *lines, const struct elf_file *file)
{
	size_t budget = MAX_UNIT_RANGES;

	lines->ranges.base = UINT64_MAX;
	vec_each (section, &file->sections)
		if (section->flags & SHF_EXECINSTR)
			lines->ranges.base = MIN(lines->ranges.base, section->address);
	for (size_t i = lines->units.count; i--;) {
		Dwarf_Addr base, start, end;
		ptrdiff_t at = 0;

		for (; budget &&
		       (at = dwarf_ranges(&lines->units.items[i], at, &base, &start, &end)) > 0;
		     budget--)
			spans_add(&lines->ranges, start, end - start, false, (uint32_t)i);
	}
	spans_sort(&lines->ranges);
}

struct dwarf_lines *dwarf_lines_new(const struct elf_file *file, const struct elf_file *shared)
{
	struct dwarf_lines *lines = mem_new(1, sizeof *lines);

	if (!handle_open(&lines->main, file)) {
		dwarf_lines_free(lines);
		return NULL;
	}
	if (shared && handle_open(&lines->shared, shared))
		dwarf_setalt(lines->main.dwarf, lines->shared.dwarf);
	list_units(lines);
	index_units(lines, file);
	return lines;
}

void dwarf_lines_free(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	handle_close(&lines->main);
	handle_close(&lines->shared);
	spans_deinit(&lines->ranges);
	vec_deinit(&lines->units);
	free(lines);
}

/* libdw has joined the file to its folder, which may or may not be the unit's own. */
static char *full_path(Dwarf_Die *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (*path == '/' || !folder || !*folder ||
	    (text_starts_with(path, folder) && path[strlen(folder)] == '/'))
		return str_dup(path);
	return str_format("%s/%s", folder, path);
}

char *dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, uint32_t *line)
{
	const struct span *range = spans_find(&lines->ranges, address);

	if (!range)
		return NULL;
	Dwarf_Die *unit = &lines->units.items[range->name];
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	const char *path = dwarf_linesrc(row, NULL, NULL);
	int number;

	/* Line 0 marks code that the compiler made up. */
	if (!path || dwarf_lineno(row, &number) != 0 || number <= 0)
		return NULL;
	*line = (uint32_t)number;
	return full_path(unit, path);
}
