#include "dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <endian.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>

#include "../elf/address_ranges.h"
#include "dwarf_inlines.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "zstd_sections.h"

/* All other sections are hidden from libdw. It would read and unpack them too, and would follow
 * `.gnu_debugaltlink` to any file at all and map it. */
static const char *const needed_sections[] = {
	"info", "abbrev", "line", "line_str", "str", "str_offsets", "addr", "ranges", "rnglists",
};

/* The limit for the DWARF of one file, unpacked. All of it is held in memory while open. */
#define DWARF_MAX_BYTES (UINT64_C(2) << 30)
enum { MAX_UNIT_RANGES = 8 << 20 };
/* libdw unpacks all the lines of a unit at once, and keeps them. One byte can make a row. */
enum { MAX_UNIT_PROGRAM_BYTES = 32 << 20, MAX_ROWS = 4 << 20 };

struct libdw_handle {
	Elf *elf;
	Dwarf *dwarf;
	/* The line programs. */
	const Elf_Data *programs;
	/* The sections that libelf could not unpack itself. */
	VEC(void *) unpacked;
};

struct compile_unit {
	Dwarf_Die die;
	bool unpacked;
	/* Its lines for lower addresses are not to be believed. */
	uint64_t valid_from;
};

struct dwarf_lines {
	struct libdw_handle main, shared;
	/* Our own index, because clang writes no .debug_aranges. A range's value is its unit. */
	struct address_ranges ranges;
	VEC(struct compile_unit) units;
	/* Unpacked so far, and how many of them the largest unit has. */
	size_t rows, most_rows;
	struct dwarf_inlines *inlines;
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
	size_t names_index;

	if (elf_getshdrstrndx(elf, &names_index) != 0)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		size_t index = elf_ndxscn(section);
		GElf_Shdr header;

		if (index >= file->sections.count || !gelf_getshdr(section, &header))
			return false;
		if (index == names_index || is_needed(file->sections.items[index].name))
			continue;
		header.sh_type = SHT_NOBITS;
		if (!gelf_update_shdr(section, &header))
			return false;
	}
	return true;
}

static void unpack_sections(struct libdw_handle *handle, const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];

		if (section->type != SHT_NOBITS && is_needed(section->name))
			vec_push(&handle->unpacked,
				 zstd_section_unpack(handle->elf, elf_getscn(handle->elf, i),
						     unpacked_size(file, section)));
	}
}

/* Finds the line programs, and ends the last string, past which libdw would read on. */
static void inspect_sections(struct libdw_handle *handle, const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const char *name = file->sections.items[i].name;
		Elf_Data *data =
			is_needed(name) ? elf_getdata(elf_getscn(handle->elf, i), NULL) : NULL;

		if (!data || !data->d_buf || !data->d_size)
			continue;
		if (text_ends_with(name, "_str"))
			((char *)data->d_buf)[data->d_size - 1] = '\0';
		if (text_ends_with(name, "_line") && !handle->programs)
			handle->programs = data;
	}
}

/* ELF_C_READ copies, where a mapping would raise SIGBUS once the file is cut short. */
static bool handle_open(struct libdw_handle *handle, const struct elf_file *file)
{
	const char *link;
	const void *link_id;

	if (dwarf_lines_cost(file) > DWARF_MAX_BYTES || elf_file_changed(file))
		return false;
	elf_version(EV_CURRENT);
	handle->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!handle->elf || !hide_sections(handle->elf, file))
		return false;
	unpack_sections(handle, file);
	handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
	elf_cntl(handle->elf, ELF_C_FDDONE);
	/* A link is left only if the table of names poses as one. */
	if (!handle->dwarf || dwelf_dwarf_gnu_debugaltlink(handle->dwarf, &link, &link_id) != 0)
		return false;
	inspect_sections(handle, file);
	return !elf_file_changed(file);
}

static void handle_close(struct libdw_handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->elf);
	vec_each (bytes, &handle->unpacked)
		free(*bytes);
	vec_deinit(&handle->unpacked);
}

/* Backwards: an inline function that several units have is the first one's, and of equal ranges
 * the last added wins. Code that the linker dropped is left at addresses below all code. */
static void index_units(struct dwarf_lines *lines, const struct elf_file *file)
{
	size_t budget = MAX_UNIT_RANGES;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	/* A skeleton unit has its ranges and lines with it, so split DWARF needs no .dwo file. */
	while (dwarf_get_units(lines->main.dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			vec_push(&lines->units, (struct compile_unit){ die });
	lines->ranges.base = UINT64_MAX;
	vec_each (section, &file->sections)
		if (section->flags & SHF_EXECINSTR)
			lines->ranges.base = MIN(lines->ranges.base, section->address);
	for (size_t i = lines->units.count; i--;) {
		Dwarf_Addr base, start, end;
		ptrdiff_t at = 0;

		for (; budget &&
		       (at = dwarf_ranges(&lines->units.items[i].die, at, &base, &start, &end)) > 0;
		     budget--)
			address_ranges_add(&lines->ranges, start, end - start, RANGE_PLAIN,
					   (uint32_t)i);
	}
	address_ranges_sort(&lines->ranges);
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
	index_units(lines, file);
	lines->inlines = dwarf_inlines_new(lines->ranges.base);
	return lines;
}

void dwarf_lines_free(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	dwarf_inlines_free(lines->inlines);
	handle_close(&lines->main);
	handle_close(&lines->shared);
	address_ranges_deinit(&lines->ranges);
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

/* A program begins with its size, in four bytes or, after a mark, in eight. */
static uint64_t program_size(const struct dwarf_lines *lines, Dwarf_Die *unit)
{
	const Elf_Data *programs = lines->main.programs;
	Dwarf_Attribute attribute;
	Dwarf_Word at;
	struct __attribute__((packed)) {
		uint32_t size;
		uint64_t wide_size;
	} head;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &at) != 0 || !programs ||
	    at > programs->d_size || programs->d_size - at < sizeof head)
		return UINT64_MAX;
	memcpy(&head, (const char *)programs->d_buf + at, sizeof head);
	return head.size == DWARF3_LENGTH_64_BIT ? head.wide_size : head.size;
}

static bool ends_a_range(const struct address_ranges *ranges, uint64_t address)
{
	const struct code_range *range = address_ranges_find(ranges, address - 1);

	return range && !range_contains(ranges, range, address);
}

/* The lines of a function that the linker dropped count from address 0. If it was long enough,
 * libdw has mixed them with those of real code, up to the address that this returns. */
static uint64_t end_of_dropped_lines(const struct address_ranges *ranges, Dwarf_Lines *rows,
				     size_t count)
{
	uint64_t end = 0;
	bool reaches_code = false;

	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr address = 0;
		bool last = false;

		dwarf_lineaddr(row, &address);
		dwarf_lineendsequence(row, &last);
		if (address < ranges->base)
			reaches_code = !last;
		else if (!reaches_code)
			break;
		else if (last && !ends_a_range(ranges, address))
			end = address;
	}
	return end;
}

static void unpack(struct dwarf_lines *lines, struct compile_unit *unit)
{
	Dwarf_Lines *rows;
	size_t count;

	unit->unpacked = true;
	unit->valid_from = UINT64_MAX;
	if (program_size(lines, &unit->die) > MAX_UNIT_PROGRAM_BYTES ||
	    dwarf_getsrclines(&unit->die, &rows, &count) != 0)
		return;
	unit->valid_from = end_of_dropped_lines(&lines->ranges, rows, count);
	lines->rows += count;
	lines->most_rows = MAX(lines->most_rows, count);
}

bool dwarf_lines_full(const struct dwarf_lines *lines)
{
	return lines->rows - lines->most_rows > MAX_ROWS;
}

/* With its lines unpacked. NULL if no unit can be believed about the address. */
static struct compile_unit *unit_at(struct dwarf_lines *lines, uint64_t address)
{
	const struct code_range *range = address_ranges_find(&lines->ranges, address);

	if (!range)
		return NULL;
	struct compile_unit *unit = &lines->units.items[range->value];

	if (!unit->unpacked)
		unpack(lines, unit);
	return address < unit->valid_from ? NULL : unit;
}

char *dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, uint32_t *line)
{
	struct compile_unit *unit = unit_at(lines, address);

	if (!unit)
		return NULL;
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	const char *path = dwarf_linesrc(row, NULL, NULL);
	int number;

	/* Line 0 marks code that the compiler made up. */
	if (!path || dwarf_lineno(row, &number) != 0 || number <= 0)
		return NULL;
	*line = (uint32_t)number;
	return full_path(&unit->die, path);
}

const char *dwarf_lines_function(struct dwarf_lines *lines, uint64_t address, uint64_t *start,
				 uint64_t *size)
{
	const struct code_range *range = address_ranges_find(&lines->ranges, address);

	return range ? dwarf_inlines_function(lines->inlines, &lines->units.items[range->value].die,
					      address, start, size)
		     : NULL;
}

uint32_t dwarf_lines_add_inlined(struct dwarf_lines *lines, uint64_t address, struct names *names)
{
	struct compile_unit *unit = unit_at(lines, address);
	uint32_t innermost = 0;
	size_t count;

	if (!unit)
		return 0;
	const struct dwarf_inline *found =
		dwarf_inlines_find(lines->inlines, &unit->die, address, &count);

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *path = found[i].file ? full_path(&unit->die, found[i].file) : NULL;
		struct inlined_call call = { innermost,
					     names_add_inlined_name(names, found[i].name),
					     path ? names_add_file(names, path) : 0,
					     found[i].line };

		innermost = names_add_inlined_call(names, &call);
	}
	return innermost;
}
