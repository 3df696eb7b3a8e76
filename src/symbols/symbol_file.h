/* An open ELF file with its debug files, its symbolizer, and advice on the names that it lacks.
 * Binaries that turn out to be one file share it. */
#pragma once

#include "find/debug_files.h"
#include "symbolizer.h"

enum fetch_state { FETCH_NOT_ASKED, FETCH_UNDER_WAY, FETCH_FAILED, FETCH_DONE };

struct symbol_file {
	unsigned refs;
	uint32_t id;
	/* When it was last asked for a name; UINT64_MAX for the interval under way. */
	uint64_t used_ns;
	char *path, *wrong_debug_file;
	/* Empty once it is closed, and waits only for its references to go. */
	struct debug_files files;
	enum fetch_state fetch;
	/* NULL until needed. */
	struct symbolizer *symbolizer;
	struct elf_file *mini_debug;
	/* Why names are missing and what to do, or NULL. Comes with the symbolizer. */
	char *advice;
};

struct symbol_file *symbol_file_new(struct elf_file *code, const char *path,
				    const struct roots *roots);
/* One with tables of its own, for another thread, of files that were found already. */
struct symbol_file *symbol_file_of(const struct debug_files *files, const char *path);
struct symbol_file *symbol_file_ref(struct symbol_file *file);
/* Accepts NULL. */
void symbol_file_unref(struct symbol_file *file);
void symbol_file_close(struct symbol_file *file);

/* Counts as a use. It lasts until symbol_file_drop_tables(). */
struct symbolizer *symbol_file_symbolizer(struct symbol_file *file);
/* Whether one of its files was found to be rewritten. */
bool symbol_file_outdated(const struct symbol_file *file);
/* Heap memory that symbol_file_drop_tables() would free. */
size_t symbol_file_bytes(const struct symbol_file *file);
/* Drops all that can be worked out again from the files and the state of the fetch. */
void symbol_file_drop_tables(struct symbol_file *file);

/* What a module is called: the last part of its path. */
const char *module_name(const char *path);
