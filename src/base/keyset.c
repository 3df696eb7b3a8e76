#include "samptop/base/keyset.h"

#include <string.h>

#include "samptop/base/vec.h"

void keyset_init(struct keyset *set, size_t key_size, size_t item_size)
{
	*set = (struct keyset){ .key_size = (uint32_t)key_size, .item_size = (uint32_t)item_size };
}

void keyset_deinit(struct keyset *set)
{
	free(set->items);
	hash_index_deinit(&set->index);
	keyset_init(set, set->key_size, set->item_size);
}

void keyset_clear(struct keyset *set)
{
	hash_index_clear(&set->index);
	set->count = 0;
}

void keyset_reserve(struct keyset *set, size_t count)
{
	hash_index_reserve(&set->index, count);
	set->items = vec_grow(set->items, &set->capacity, count, set->item_size);
}

static bool has_key(const void *owner, uint32_t index, const void *key)
{
	const struct keyset *set = owner;

	return memcmp(keyset_item(set, index), key, set->key_size) == 0;
}

uint32_t keyset_add(struct keyset *set, const void *key, bool *added)
{
	uint32_t hash = hash_words(key, set->key_size);
	uint32_t index = hash_index_find(&set->index, hash, has_key, set, key);

	if (added)
		*added = index == KEYSET_NONE;
	if (index != KEYSET_NONE)
		return index;
	index = set->count++;
	hash_index_add(&set->index, hash, index);
	set->items = vec_grow(set->items, &set->capacity, set->count, set->item_size);
	char *item = keyset_item(set, index);

	memcpy(item, key, set->key_size);
	memset(item + set->key_size, 0, set->item_size - set->key_size);
	return index;
}

uint32_t keyset_find(const struct keyset *set, const void *key)
{
	return hash_index_find(&set->index, hash_words(key, set->key_size), has_key, set, key);
}
