#include "samptop/base/intern.h"

#include <string.h>

#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"

/* A slot holds a string's number plus one, or 0 if it is free. Its bits above the mask are
 * those of the hash, which saves looking at most of the entries that differ. */
static uint32_t *find_slot(const struct intern *table, const char *text, uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		uint32_t *slot = &table->slots[at & table->mask];

		if (!*slot || ((*slot ^ hash) <= table->mask &&
			       strcmp(intern_text(table, (*slot & table->mask) - 1), text) == 0))
			return slot;
	}
}

static void grow(struct intern *table)
{
	size_t slot_count = table->slots ? ((size_t)table->mask + 1) * 2 : 16;

	free(table->slots);
	table->slots = mem_new(slot_count, sizeof *table->slots);
	table->mask = (uint32_t)(slot_count - 1);
	for (uint32_t i = 0; i < table->strings.count; i++) {
		const char *text = intern_text(table, i);
		uint32_t hash = hash_bytes(text, strlen(text));

		*find_slot(table, text, hash) = (hash & ~table->mask) | (i + 1);
	}
}

uint32_t intern_add(struct intern *table, const char *text)
{
	if (!table->slots || table->strings.count > table->mask / 2)
		grow(table);
	uint32_t hash = hash_bytes(text, strlen(text));
	uint32_t *slot = find_slot(table, text, hash);

	if (!*slot) {
		vec_push(&table->strings, arena_copy(&table->arena, text, strlen(text)));
		*slot = (hash & ~table->mask) | (uint32_t)table->strings.count;
	}
	return (*slot & table->mask) - 1;
}

void intern_deinit(struct intern *table)
{
	vec_deinit(&table->strings);
	arena_deinit(&table->arena);
	free(table->slots);
	*table = (struct intern){ 0 };
}
