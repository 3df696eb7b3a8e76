#include "samptop/base/keyset.h"

#include <stdlib.h>
#include <string.h>

#include "samptop/base/mem.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

static uint64_t hash_wide(const void *bytes, size_t size)
{
	const unsigned char *at = bytes;
	uint64_t hash = size, word;

	for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
		memcpy(&word, at, sizeof word);
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *at++;
	return mix(hash, word);
}

uint32_t hash_bytes(const void *bytes, size_t size)
{
	return (uint32_t)(hash_wide(bytes, size) >> 32);
}

uint64_t hash_text(const char *text)
{
	return hash_wide(text, strlen(text));
}

void keyset_init(struct keyset *set, size_t key_size, size_t item_size)
{
	*set = (struct keyset){ .key_size = (uint32_t)key_size, .item_size = (uint32_t)item_size };
}

void keyset_deinit(struct keyset *set)
{
	free(set->items);
	free(set->slots);
	keyset_init(set, set->key_size, set->item_size);
}

void keyset_clear(struct keyset *set)
{
	if (set->count)
		memset(set->slots, 0, ((size_t)set->mask + 1) * sizeof *set->slots);
	set->count = 0;
}

/* Keys go by four bytes: callers have just stored their fields, and wider loads would stall. */
static uint32_t word_at(const void *key, uint32_t offset)
{
	uint32_t word;

	memcpy(&word, (const char *)key + offset, sizeof word);
	return word;
}

static uint32_t hash_key(const void *key, uint32_t size)
{
	uint64_t hash = size;

	for (uint32_t offset = 0; offset < size; offset += sizeof(uint32_t))
		hash = mix(hash, word_at(key, offset));
	return (uint32_t)(mix(hash, 0) >> 32);
}

static bool same_key(const void *a, const void *b, uint32_t size)
{
	for (uint32_t offset = 0; offset < size; offset += sizeof(uint32_t)) {
		if (word_at(a, offset) != word_at(b, offset))
			return false;
	}
	return true;
}

/* A slot holds an item's index plus one, or 0 if it is free. Its bits above the mask are
 * those of the hash, which saves looking at most of the entries that differ. */
static inline uint32_t *find_slot(const struct keyset *set, const void *key, uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		uint32_t *slot = &set->slots[at & set->mask];

		if (!*slot ||
		    ((*slot ^ hash) <= set->mask &&
		     same_key(keyset_item(set, (*slot & set->mask) - 1), key, set->key_size)))
			return slot;
	}
}

void keyset_reserve(struct keyset *set, size_t count)
{
	size_t slot_count = 16;

	if (set->slots && count <= ((size_t)set->mask + 1) / 2)
		return;
	while (slot_count / 2 < count)
		slot_count *= 2;
	free(set->slots);
	set->slots = mem_new(slot_count, sizeof *set->slots);
	set->mask = (uint32_t)(slot_count - 1);
	set->items = mem_resize(set->items, slot_count / 2, set->item_size);
	for (uint32_t i = 0; i < set->count; i++) {
		uint32_t hash = hash_key(keyset_item(set, i), set->key_size), at = hash;

		while (set->slots[at & set->mask])
			at++;
		set->slots[at & set->mask] = (hash & ~set->mask) | (i + 1);
	}
}

uint32_t keyset_add(struct keyset *set, const void *key, bool *added)
{
	uint32_t hash = hash_key(key, set->key_size);
	uint32_t *slot = set->slots ? find_slot(set, key, hash) : NULL;

	if (added)
		*added = !slot || !*slot;
	if (slot && *slot)
		return (*slot & set->mask) - 1;
	if (!slot || set->count > set->mask / 2) {
		keyset_reserve(set, (size_t)set->count + 1);
		slot = find_slot(set, key, hash);
	}
	char *item = keyset_item(set, set->count);

	memcpy(item, key, set->key_size);
	memset(item + set->key_size, 0, set->item_size - set->key_size);
	*slot = (hash & ~set->mask) | ++set->count;
	return set->count - 1;
}

uint32_t keyset_find(const struct keyset *set, const void *key)
{
	if (!set->slots)
		return KEYSET_NONE;
	return (*find_slot(set, key, hash_key(key, set->key_size)) & set->mask) - 1;
}
