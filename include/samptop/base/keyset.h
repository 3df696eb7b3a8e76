/* A hash set of fixed-size items in one dense array, for hot paths. Items are only ever added. */
#pragma once

#include "samptop/base/hash_index.h"

#define KEYSET_NONE HASH_INDEX_NONE

/* An item begins with its key: a multiple of four bytes, without padding. */
struct keyset {
	void *items;
	size_t capacity;
	uint32_t count;
	uint32_t key_size, item_size;
	struct hash_index index;
};

void keyset_init(struct keyset *set, size_t key_size, size_t item_size);
void keyset_deinit(struct keyset *set);
/* Empties the set and keeps its memory. */
void keyset_clear(struct keyset *set);
/* Makes room for so many items in all, which saves growing step by step. */
void keyset_reserve(struct keyset *set, size_t count);
/* The index of the item with this key. A new item is zeroed after its key, and may move the
 * others. `added` may be NULL. */
uint32_t keyset_add(struct keyset *set, const void *key, bool *added);
uint32_t keyset_find(const struct keyset *set, const void *key);

static inline void *keyset_item(const struct keyset *set, uint32_t index)
{
	return (char *)set->items + (size_t)index * set->item_size;
}
