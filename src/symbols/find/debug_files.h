/* Finding the debug files that belong to an ELF file, wherever distributions put them. */
#pragma once

#include "roots.h"

bool debug_has_dwarf(const struct elf_file *file);
/* The separate debug file of `file`, which was mapped from `path`; or NULL. If one of another
 * build was in its place, `stranger` gets that one's path, to be freed. */
struct elf_file *debug_find(const struct roots *roots, const struct elf_file *file,
			    const char *path, char **stranger);

/* dwz moves what the DWARF of several files has in common into a shared file. This gives the
 * build id and the path, to be freed, of the one that `dwarf` needs; or NULL. */
char *debug_shared_link(const struct elf_file *dwarf, char build_id[ELF_BUILD_ID_SIZE]);
/* The shared file for the DWARF of the file that was mapped from `path`; or NULL. */
struct elf_file *debug_find_shared(const struct roots *roots, const struct elf_file *dwarf,
				   const char *path);
