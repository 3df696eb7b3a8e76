/* A section in memory, of which only the parts that are asked for are read and take room.
 * A read for each FDE instead would cost a tenth more CPU time while a compiler is unwound. */
#pragma once

#include "elf_file.h"

/* Set the first two members and zero the rest. */
struct lazy_section {
	const struct elf_file *file;
	struct elf_section section;
	uint8_t *bytes;
	bool *pages_read;
	size_t bytes_read;
};

void lazy_section_deinit(struct lazy_section *lazy);
/* Bytes that last as long as `lazy`. NULL if they are not in the section, or if they had to be read
 * and the file has changed. */
const uint8_t *lazy_section_get(struct lazy_section *lazy, uint64_t at, uint64_t size);
