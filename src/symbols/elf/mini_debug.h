/* MiniDebugInfo: the symbols that Fedora leaves in a stripped file, as a compressed ELF file. */
#pragma once

#include "elf_file.h"

bool mini_debug_present(const struct elf_file *file);
bool mini_debug_supported(void);
/* NULL if there is none that can be read. */
struct elf_file *mini_debug_open(const struct elf_file *file);
