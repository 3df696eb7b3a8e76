/* One binary for each file that sampled processes have mapped, and the kernel's symbols. Must
 * outlive the resolver and the line worker. For the resolver's thread, unless a function says
 * otherwise. */
#pragma once

#include "samptop/symbols/kernel_symbolizer.h"
#include "samptop/symbols/recorded_machine.h"

struct binary_cache_options {
	const struct kernel *kernel;
	/* Fetch missing debug information from $DEBUGINFOD_URLS, in the background. */
	bool debuginfod;
	/* Unless NULL, records are of that machine: nothing is taken from this one's processes, and
	 * downloads are waited for. It must outlive the cache. */
	const struct recorded_machine *recorded;
};

struct binary_cache;
struct debug_files;

struct binary_cache *binary_cache_new(const struct binary_cache_options *options);
void binary_cache_free(struct binary_cache *cache);
/* Call once an interval: keeps memory and descriptors bounded by dropping what is long unused. */
void binary_cache_tidy(struct binary_cache *cache);

/* Whether a path that is not of anonymous memory has a binary: a file, `[vdso]`, or any other
 * that a recording names. */
bool binary_cache_knows_path(const struct binary_cache *cache, const char *path);
/* The binary behind such a mapping, with a reference for the caller. Does no I/O, so
 * it suits every MAP record: one file is one binary, whichever processes map it. */
struct binary *binary_cache_get(struct binary_cache *cache, const struct record_map *map,
				const char *path);

struct kernel_symbolizer *binary_cache_kernel(const struct binary_cache *cache);

/* The files behind a module's `binary`, for the workers of `symbols`. False, with `files` empty,
 * if they were closed or `cache` is NULL. From any thread. */
bool binary_cache_copy_files(struct binary_cache *cache, uint32_t handle,
			     struct debug_files *files);

/* Whether this machine can do `debuginfod`. */
bool binary_cache_can_fetch(void);
/* A line on the download under way, for the caller to free; or NULL. From any thread. */
char *binary_cache_progress(struct binary_cache *cache);
