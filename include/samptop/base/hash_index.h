/* The hash table under keyset, intern and names: it finds the number of an item that its owner
 * stores. Numbers are only ever added. A zeroed index is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HASH_INDEX_NONE UINT32_MAX

struct hash_slot {
	/* `id` is HASH_INDEX_NONE in a free slot. */
	uint32_t hash, id;
};

struct hash_index {
	struct hash_slot *slots;
	uint32_t mask, count;
};

/* Whether the owner's item number `id` has this key. */
typedef bool hash_match(const void *owner, uint32_t id, const void *key);

/* Linear probing, from the hash on to the first free slot or the first item that matches. */
static inline struct hash_slot *hash_index_probe(const struct hash_index *index, uint32_t hash,
						 hash_match *matches, const void *owner,
						 const void *key)
{
	for (uint32_t at = hash;; at++) {
		struct hash_slot *slot = &index->slots[at & index->mask];

		if (slot->id == HASH_INDEX_NONE ||
		    (matches && slot->hash == hash && matches(owner, slot->id, key)))
			return slot;
	}
}

/* An item's number, or HASH_INDEX_NONE. */
static inline uint32_t hash_index_find(const struct hash_index *index, uint32_t hash,
				       hash_match *matches, const void *owner, const void *key)
{
	return index->slots ? hash_index_probe(index, hash, matches, owner, key)->id
			    : HASH_INDEX_NONE;
}

/* For an item that was not found. */
void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t id);
/* Makes room for so many items in all, which saves growing step by step. */
void hash_index_reserve(struct hash_index *index, size_t count);
/* Empties the index and keeps its memory. */
void hash_index_clear(struct hash_index *index);
void hash_index_deinit(struct hash_index *index);
size_t hash_index_bytes(const struct hash_index *index);

uint32_t hash_bytes(const void *bytes, size_t size);
/* Quicker for a struct of whole 32-bit words that has just been filled in. */
uint32_t hash_words(const void *words, size_t size);
uint64_t hash_text(const char *text);
