#include "samptop/base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "samptop/base/mem.h"

enum { FIRST_CHUNK = 1024, LARGEST_CHUNK = 64 * 1024 };

struct arena_chunk {
	struct arena_chunk *next;
	char bytes[];
};

const char *arena_copy(struct arena *arena, const char *text, size_t length)
{
	if (length >= arena->size - arena->used) {
		size_t size =
			arena->bytes < LARGEST_CHUNK ? arena->bytes + FIRST_CHUNK : LARGEST_CHUNK;

		arena->size = length < size ? size : length + 1;
		struct arena_chunk *chunk = mem_resize(NULL, 1, sizeof *chunk + arena->size);

		chunk->next = arena->chunks;
		arena->chunks = chunk;
		arena->used = 0;
		arena->bytes += arena->size;
	}
	char *copy = memcpy(arena->chunks->bytes + arena->used, text, length);

	copy[length] = '\0';
	arena->used += length + 1;
	return copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
