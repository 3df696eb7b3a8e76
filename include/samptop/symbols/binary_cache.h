/* The executable files that sampled processes have mapped, with their symbols. Shared by the
 * resolver and the line worker, and must outlive both. */
#pragma once

#include <stdbool.h>

#include "samptop/os/kernel.h"

struct binary_cache_options {
	const struct kernel *kernel;
	/* Fetch missing debug information from $DEBUGINFOD_URLS, in the background. */
	bool debuginfod;
};

struct binary_cache;

struct binary_cache *binary_cache_new(const struct binary_cache_options *options);
void binary_cache_free(struct binary_cache *binaries);
/* Whether this build can do `debuginfod`. */
bool binary_cache_can_fetch(void);
/* A line on the download under way, for the caller to free; or NULL. From any thread. */
char *binary_cache_progress(struct binary_cache *binaries);
