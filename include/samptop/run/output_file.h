/* The file that -o names. One that exists stays as it is until the new one is committed. */
#pragma once

#include "samptop/base/error.h"

struct output_file {
	const char *path;
	/* The file that we made and have not yet committed, or NULL. */
	char *temp_path;
};

/* Returns a descriptor for the caller to close, or -1. A new file has mode 0600. */
int output_file_create(struct output_file *output, const char *path, bool force, struct error *err);
bool output_file_commit(struct output_file *output, struct error *err);
/* Removes the uncommitted file. */
void output_file_deinit(struct output_file *output);
