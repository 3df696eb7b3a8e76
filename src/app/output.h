/* The file that -o names. One that exists stays as it is until the new one is committed. */
#pragma once

#include "samptop/base/error.h"

struct output {
	const char *path;
	/* The file that we made and have not yet committed, or NULL. */
	char *draft;
};

/* Returns a descriptor for the caller to close, or -1. A new file has mode 0600. */
int output_create(struct output *output, const char *path, bool force, struct error *err);
bool output_commit(struct output *output, struct error *err);
/* Removes the draft. */
void output_deinit(struct output *output);
