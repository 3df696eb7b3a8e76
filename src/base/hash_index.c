#include "samptop/base/hash_index.h"

#include <stdlib.h>
#include <string.h>

#include "samptop/base/mem.h"

static size_t slot_count(const struct hash_index *index)
{
	return index->slots ? (size_t)index->mask + 1 : 0;
}

static bool has_room(size_t slots, size_t count)
{
	return count <= slots / 4 * 3;
}

static void free_all_slots(struct hash_index *index)
{
	memset(index->slots, 0xff, hash_index_bytes(index));
}

void hash_index_reserve(struct hash_index *index, size_t count)
{
	struct hash_index old = *index;
	size_t slots = 16;

	if (has_room(slot_count(index), count))
		return;
	while (!has_room(slots, count))
		slots *= 2;
	index->slots = mem_resize(NULL, slots, sizeof *index->slots);
	index->mask = (uint32_t)(slots - 1);
	free_all_slots(index);
	for (size_t i = 0; i < slot_count(&old); i++)
		if (old.slots[i].id != HASH_INDEX_NONE)
			*hash_index_probe(index, old.slots[i].hash, NULL, NULL, NULL) =
				old.slots[i];
	free(old.slots);
}

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t id)
{
	hash_index_reserve(index, ++index->count);
	*hash_index_probe(index, hash, NULL, NULL, NULL) = (struct hash_slot){ hash, id };
}

void hash_index_clear(struct hash_index *index)
{
	if (index->count)
		free_all_slots(index);
	index->count = 0;
}

void hash_index_deinit(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}

size_t hash_index_bytes(const struct hash_index *index)
{
	return slot_count(index) * sizeof *index->slots;
}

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

/* A load that is wider than the stores before it has to wait for them. */
uint32_t hash_words(const void *words, size_t size)
{
	uint64_t hash = size;
	uint32_t word;

	for (size_t offset = 0; offset < size; offset += sizeof word) {
		memcpy(&word, (const char *)words + offset, sizeof word);
		hash = mix(hash, word);
	}
	return (uint32_t)(mix(hash, 0) >> 32);
}
