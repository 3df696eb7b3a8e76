/* Finding copies of another machine's files. Downloads are waited for. */
#pragma once

#include "debug_files.h"
#include "debuginfod.h"
#include "samptop/symbols/recorded_machine.h"

struct recorded_files {
	const struct recorded_machine *machine;
	/* NULL unless it was asked for. */
	struct debuginfod *debuginfod;
	/* The machine's `symfs`, and our own root. */
	struct roots roots;
};

/* Borrows both. */
struct recorded_files *recorded_files_new(const struct recorded_machine *machine,
					  struct debuginfod *debuginfod);
void recorded_files_free(struct recorded_files *files);

/* The file that was at `path`, from this machine's disks. `build_id` may be empty. NULL with errno
 * set, as by find_build(). */
struct elf_file *find_recorded_copy(const struct recorded_files *files, const char *path,
				    const char *build_id);
/* The same, or else from debuginfod. */
struct elf_file *find_recorded_file(const struct recorded_files *files, const char *path,
				    const char *build_id);
/* Adds what perf's cache and debuginfod have, where the usual places had no DWARF. */
void find_recorded_debug_file(const struct recorded_files *files, struct debug_files *debug_files);
/* Why `name` has no names, and the way out; to be freed. `failure` is the search's errno. */
char *explain_recorded_failure(const struct recorded_files *files, const char *name,
			       const char *build_id, int failure);
