/* Finding a binary by its build id, when no process has it mapped: for a result, or a recording. */
#pragma once

#include "../elf/elf_file.h"
#include "samptop/base/strings.h"

/* Whether a file's build id is the wanted one, which may be cut or padded with zeros. */
bool build_id_matches(const char *build_id, const char *wanted);
/* Whether it is more than a debug file, which has the binary's build id too. */
bool build_has_code(const struct elf_file *file);
/* The build's entry in perf's cache, to be freed; or NULL. */
char *build_cache_entry(const char *build_id);

/* Looks at `path`, below and in `folders` (which may be NULL), in the current folder, where
 * packages link to their builds, and in perf's cache. `found_at`, unless NULL, gets the place, to
 * be freed. NULL with errno set: to ESTALE if another build is at `path`. */
struct elf_file *find_build(const char *path, const char *build_id, const struct strlist *folders,
			    char **found_at);
