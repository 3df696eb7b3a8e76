/* Unpacks sections that are compressed with zstd, which Debian 12's libelf cannot. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* If the section is one of those, makes libelf hand out the unpacked bytes, and returns them, to be
 * freed after elf_end(). Else NULL. `size` is what the caller took it to unpack to. */
void *zstd_section_unpack(Elf *elf, Elf_Scn *section, uint64_t size);
