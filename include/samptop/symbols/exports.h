/* What tells a runtime's file from others, and leads to its data. Both need binary_load(). */
#pragma once

#include "samptop/symbols/binary.h"

bool binary_has_section(const struct binary *binary, const char *name);
/* Where a process has one of its symbols, or 0. It has the file's offset `file_offset`, of its
 * code, at `address`. */
uint64_t binary_find_export(const struct binary *binary, const char *name, uint64_t file_offset,
			    uint64_t address);
