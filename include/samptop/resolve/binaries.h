/* The executable files that sampled processes have mapped, with their symbols. Shared by the
 * resolver and the line worker, and must outlive both. */
#pragma once

#include <stdbool.h>

#include "samptop/os/kernel.h"

struct binaries_options {
	const struct kernel *kernel;
	/* Fetch missing debug information from $DEBUGINFOD_URLS, in the background. */
	bool debuginfod;
};

struct binaries;

struct binaries *binaries_new(const struct binaries_options *options);
void binaries_free(struct binaries *binaries);
/* Whether this build can do `debuginfod`. */
bool binaries_can_fetch(void);
/* A line on the download under way, for the caller to free; or NULL. From any thread. */
char *binaries_progress(struct binaries *binaries);
