/* Source lines and inlined calls from DWARF, through libdw. For one thread. */
#pragma once

#include "../elf/elf_file.h"
#include "samptop/model/names.h"

struct dwarf_lines;

/* The memory that opening a file's DWARF would take, roughly. Reads only headers. */
uint64_t dwarf_lines_cost(const struct elf_file *file);
/* NULL if it cannot be read. `shared`, the file from dwz, may be NULL. Both are borrowed for the
 * call only. */
struct dwarf_lines *dwarf_lines_new(const struct elf_file *file, const struct elf_file *shared);
void dwarf_lines_free(struct dwarf_lines *lines);
/* Whether so many lines have been unpacked that it is time to start afresh. */
bool dwarf_lines_full(const struct dwarf_lines *lines);
/* The full path of the innermost inlined line at `address`, to be freed; or NULL. */
char *dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, uint32_t *line);
/* The name of the function at `address`, and the bounds of that piece of it; or NULL. It lasts as
 * long as `lines`. */
const char *dwarf_lines_function(struct dwarf_lines *lines, uint64_t address, uint64_t *start,
				 uint64_t *size);
/* Adds the inlined calls that `address` lies in to `names`, and returns the innermost, or 0. */
uint32_t dwarf_lines_add_inlined(struct dwarf_lines *lines, uint64_t address, struct names *names);
