/* Turns the numbers of one generation of names into rows' keys, and tests the conditions on them.
 * Each task, module, function and location is looked at once. */
#pragma once

#include "frame.h"
#include "rows.h"
#include "where.h"

enum key_verdict { KEYS_NOT_READ, KEYS_ALLOWED, KEYS_RULED_OUT };

/* The dimensions of one source. */
struct source_keys {
	/* The mask of those that the rows or the conditions need. */
	unsigned needed;
	/* The slots of those that the rows have. */
	uint8_t slots[MAX_DIMENSIONS];
	size_t slot_count;
	/* For each of the source's entries in the names: a verdict, and a key per slot. */
	VEC(uint32_t) entries;
};

struct key_cache {
	struct rows *rows;
	const struct where *where;
	/* Also gives keys to the functions that the conditions rule out. */
	bool keys_for_all;
	/* The rows or the conditions have one of dimensions_of_places(). */
	bool needs_places;
	struct dimension_input input;
	uint64_t names_serial;
	struct source_keys sources[DIMENSION_SOURCE_COUNT];
};

void key_cache_init(struct key_cache *cache, struct rows *rows, const struct where *where,
		    bool keys_for_all);
void key_cache_deinit(struct key_cache *cache);
/* The numbers that follow are those of these names. */
void key_cache_use(struct key_cache *cache, const struct names *names);
/* Fills in an entry, for the functions below. */
void key_cache_read(struct key_cache *cache, enum dimension_source source, uint32_t id,
		    uint32_t *entry);

/* Each of these sets the keys that depend on its source, and returns whether the conditions allow
 * it. If they don't, the keys may be unset. */
static inline bool key_cache_get(struct key_cache *cache, enum dimension_source source, uint32_t id,
				 struct row_keys *keys)
{
	const struct source_keys *from = &cache->sources[source];

	if (!from->needed)
		return true;
	uint32_t *entry = &from->entries.items[id * (1 + from->slot_count)];

	if (entry[0] == KEYS_NOT_READ || source == FROM_CELL)
		key_cache_read(cache, source, id, entry);
	for (size_t i = 0; i < from->slot_count; i++)
		keys->slots[from->slots[i]] = entry[1 + i];
	return entry[0] == KEYS_ALLOWED;
}

__attribute__((always_inline)) static inline void
key_cache_prefetch(const struct key_cache *cache, enum dimension_source source, uint32_t id)
{
	const struct source_keys *from = &cache->sources[source];

	if (from->needed)
		__builtin_prefetch(&from->entries.items[id * (1 + from->slot_count)]);
}

/* The run, the cell itself, its detail and its task. */
static inline bool key_cache_cell(struct key_cache *cache, const struct cell *cell,
				  struct row_keys *keys)
{
	cache->input.cell = cell;
	return key_cache_get(cache, FROM_RUN, 0, keys) &&
	       key_cache_get(cache, FROM_CELL, 0, keys) &&
	       key_cache_get(cache, FROM_DETAIL, cell->detail, keys) &&
	       key_cache_get(cache, FROM_TASK, cell->task, keys);
}

/* A function and its module. */
static inline bool key_cache_frame(struct key_cache *cache, uint32_t function,
				   struct row_keys *keys)
{
	uint32_t module = names_function(cache->input.names, function)->module;
	bool allowed = key_cache_get(cache, FROM_MODULE, module, keys);

	return (allowed || cache->keys_for_all) &&
	       key_cache_get(cache, FROM_FUNCTION, function, keys) && allowed;
}

/* A frame's place in its function: its location, line and inlined function. */
bool key_cache_place(struct key_cache *cache, const struct frame *frame, struct row_keys *keys);
/* The same for the innermost frame at a location. */
bool key_cache_location(struct key_cache *cache, uint32_t location, struct row_keys *keys);
/* A frame's function, module and inlined function. */
bool key_cache_named_frame(struct key_cache *cache, const struct frame *frame,
			   struct row_keys *keys);
/* The innermost inlined call at a location, as far as it is known. Notes a line that is pending. */
uint32_t key_cache_inlined_at(struct key_cache *cache, uint32_t location);

struct code_facts key_cache_facts(struct key_cache *cache, uint32_t function);
/* The row of these keys. A new one gets the function's facts. */
uint32_t key_cache_row(struct key_cache *cache, const struct row_keys *keys, uint32_t function);
