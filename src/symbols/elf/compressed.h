/* Sections with SHF_COMPRESSED, by zlib or zstd. */
#pragma once

#include "elf_file.h"

/* The section's true contents, to be freed. NULL, with a size of 0, if they are damaged or longer
 * than `limit`. */
void *elf_section_unpack(const struct elf_file *file, const struct elf_section *section,
			 size_t limit, size_t *size);
