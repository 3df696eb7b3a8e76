/* The table of functions and lines that Go's runtime needs, and so survives stripping. Reads the
 * layout of Go 1.18 and later. */
#pragma once

#include "address_ranges.h"
#include "elf_file.h"
#include "samptop/symbols/fde.h"

struct go_table {
	const struct elf_file *file;
	struct elf_section section;
	uint64_t text_address, function_count;
	uint8_t instruction_bytes;
	/* Where a function's entry has its flags. */
	uint8_t flags_offset;
	/* Where the parts begin within the section. */
	uint64_t names, units, files, programs, functions;
};

/* False if the file has none. The table needs no cleanup, and borrows the file. */
bool go_table_init(struct go_table *table, const struct elf_file *file);
void go_table_read_functions(const struct go_table *table, struct address_ranges *ranges);
/* Both take the `value` of a range, and return text to be freed, or NULL. */
char *go_table_name(const struct go_table *table, uint32_t function);
char *go_table_line(const struct go_table *table, uint32_t function, uint64_t address,
		    uint32_t *line);
bool go_table_frame(const struct go_table *table, uint32_t function, uint64_t address,
		    struct go_frame *frame);
