/* Source files. Their paths come from binaries and results that other users control. */
#pragma once

#include <stdint.h>

#include "samptop/base/strings.h"
#include "samptop/base/vec.h"

enum { SOURCE_MAX_BYTES = 16 << 20, SOURCE_MAX_COLUMNS = 1000 };

struct source_file {
	/* As the debug information names it. */
	char *name;
	/* Where it was found; or NULL, and then `problem` says why not. */
	char *path, *problem;
	/* "binary" or "recording" if it changed after that was made; else NULL. */
	const char *newer_than;
	char *bytes;
	VEC(const char *) lines;
};

struct source_origin {
	const char *binary;            /* the path of the binary that names the file, or NULL */
	uint64_t recorded_unix_ns;     /* 0 if it is unknown */
	const struct strlist *folders; /* where else to look; may be NULL */
};

/* Looks in the folders first, for ever shorter endings of the path, and then at the path itself.
 * There, root reads only what the binary's owner could, and none of root's private files. */
void source_file_init(struct source_file *file, const char *name,
		      const struct source_origin *origin);
void source_file_deinit(struct source_file *file);
/* A line, counted from 1, as safe text without tabs, for the caller to free. Empty past the end. */
char *source_file_line(const struct source_file *file, size_t number);
