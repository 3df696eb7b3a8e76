#include "samptop/base/intern.h"

#include <string.h>

static bool has_text(const void *table, uint32_t id, const void *text)
{
	return strcmp(intern_text(table, id), text) == 0;
}

uint32_t intern_find(const struct intern *table, const char *text)
{
	return hash_index_find(&table->index, hash_bytes(text, strlen(text)), has_text, table,
			       text);
}

uint32_t intern_add(struct intern *table, const char *text)
{
	size_t length = strlen(text);
	uint32_t hash = hash_bytes(text, length);
	uint32_t id = hash_index_find(&table->index, hash, has_text, table, text);

	if (id != INTERN_NONE)
		return id;
	id = (uint32_t)table->strings.count;
	hash_index_add(&table->index, hash, id);
	vec_push(&table->strings, arena_copy(&table->arena, text, length));
	return id;
}

void intern_deinit(struct intern *table)
{
	vec_deinit(&table->strings);
	arena_deinit(&table->arena);
	hash_index_deinit(&table->index);
}
