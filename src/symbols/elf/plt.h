/* The stubs through which a file calls functions in others, for x86 and arm64. They have no
 * symbols: the code of each says which slot it jumps through, and a relocation names the slot. */
#pragma once

#include "elf_file.h"

struct plt_stub {
	uint64_t address, slot;
};

/* The stub that contains `address`. */
bool plt_find_stub(const struct elf_file *file, uint64_t address, struct plt_stub *stub);
/* The mangled name of what a stub's slot leads to, to be freed; or NULL. Where a function of the
 * file itself chooses the target (an ifunc), there is no name, and `ifunc` is set to its address.
 */
char *plt_target(const struct elf_file *file, uint64_t slot, uint64_t *ifunc);
