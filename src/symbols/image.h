/* A mapped file that was found, with its debug files and its functions. Binaries that turn out to
 * be one file share an image. */
#pragma once

#include "find/roots.h"
#include "functions.h"

/* The files that tell of one binary, each with a reference. All but the first may be NULL. */
struct image_files {
	struct elf_file *code;
	/* These two are `code` itself, or a debug file. */
	struct elf_file *symbols, *dwarf;
	struct elf_file *shared_dwarf;
};

/* Takes a reference to `code`, and looks for the rest. `stranger` is as for debug_find(). */
void image_files_init(struct image_files *files, struct elf_file *code, const char *path,
		      const struct roots *roots, char **stranger);
void image_files_copy(struct image_files *to, const struct image_files *from);
/* Takes what a debug file has to offer. */
void image_files_add_debug(struct image_files *files, struct elf_file *debug,
			   struct elf_file *shared_dwarf);
void image_files_deinit(struct image_files *files);

enum fetch_state { FETCH_NOT_ASKED, FETCH_UNDER_WAY, FETCH_FAILED, FETCH_DONE };

struct image {
	unsigned refs;
	uint32_t id, version;
	/* Closed, an image has no files, and waits only for its references to go. */
	bool closed;
	/* Whether it was asked for a name since the last tidying, and else when it last was. */
	bool used;
	uint64_t used_ns;
	char *path, *stranger, *advice;
	struct image_files files;
	enum fetch_state fetch;
	/* NULL until needed. */
	struct functions *functions;
	struct elf_file *mini_debug;
};

struct image *image_new(struct elf_file *code, const char *path, const struct roots *roots);
struct image *image_ref(struct image *image);
/* Accepts NULL. */
void image_unref(struct image *image);
void image_close(struct image *image);

/* Counts as a use. They last until image_forget(). */
struct functions *image_functions(struct image *image);
/* Whether one of its files was found to be rewritten. */
bool image_outdated(const struct image *image);
/* Why names are missing and what to do, or NULL. Call after image_functions(). */
const char *image_advice(struct image *image);
/* Heap memory that image_forget() would free. */
size_t image_bytes(const struct image *image);
/* Drops all that can be worked out again from the files and the state of the fetch. */
void image_forget(struct image *image);

/* What a module is called: the last part of its path. */
const char *module_name(const char *path);
