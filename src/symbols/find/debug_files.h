/* The debug files that belong to an ELF file, found wherever distributions put them. */
#pragma once

#include "roots.h"

/* Each with a reference. All but the first may be NULL. */
struct debug_files {
	struct elf_file *code;
	/* These two are `code` itself, or a separate debug file. */
	struct elf_file *symbols, *dwarf;
	/* dwz moves what the DWARF of several files has in common into such a file. */
	struct elf_file *shared_dwarf;
};

/* Takes a reference to `code`, which was mapped from `path`, and looks for the rest. If the debug
 * file of another build is found instead, `wrong_debug_file` gets its path, to be freed. */
void debug_files_init(struct debug_files *files, struct elf_file *code, const char *path,
		      const struct roots *roots, char **wrong_debug_file);
void debug_files_copy(struct debug_files *to, const struct debug_files *from);
/* Takes what a debug file has to offer. */
void debug_files_add(struct debug_files *files, struct elf_file *debug,
		     struct elf_file *shared_dwarf);
void debug_files_deinit(struct debug_files *files);

/* The path, to be freed, and the build id of the shared file that `dwarf` needs; or NULL. */
char *debug_files_shared_link(const struct elf_file *dwarf, char build_id[ELF_BUILD_ID_SIZE]);
