/* Storage for many strings that never move and are freed together. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_chunk *chunks;
	size_t used, size;
	/* Taken from the heap so far. */
	size_t bytes;
};

const char *arena_copy(struct arena *arena, const char *text, size_t length);
void arena_deinit(struct arena *arena);
