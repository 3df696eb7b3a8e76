/* MiniDebugInfo: the symbols that Fedora leaves in a stripped file, as a compressed ELF file. */
#pragma once

#include "elf_file.h"

/* Whether the file has some, which this build can't unpack. */
bool mini_debug_needs_lzma(const struct elf_file *file);
/* NULL if there is none that can be read. */
struct elf_file *mini_debug_open(const struct elf_file *file);
