#include "key_cache.h"

#include <string.h>

void key_cache_init(struct key_cache *cache, struct rows *rows, const struct where *where,
		    bool keys_for_all)
{
	*cache = (struct key_cache){ rows, where, keys_for_all };
	cache->needs_places = (rows->dimensions | where->dimensions) & dimensions_of_places();
	each_dimension (dimension, rows->dimensions | where->dimensions) {
		struct source_keys *source = &cache->sources[dimensions[dimension].source];

		source->needed |= DIM_BIT(dimension);
		if (rows->dimensions & DIM_BIT(dimension))
			source->slots[source->slot_count++] = rows->slot_of[dimension];
	}
}

void key_cache_deinit(struct key_cache *cache)
{
	for (size_t i = 0; i < DIMENSION_SOURCE_COUNT; i++)
		vec_deinit(&cache->sources[i].entries);
}

static void make_room(struct source_keys *source, size_t entries)
{
	size_t kept = source->entries.count, words = entries * (1 + source->slot_count);

	if (!source->needed || words <= kept)
		return;
	memset(vec_reserve(&source->entries, words) + kept, 0,
	       (words - kept) * sizeof *source->entries.items);
	source->entries.count = words;
}

void key_cache_use(struct key_cache *cache, const struct names *names)
{
	const uint32_t counts[DIMENSION_SOURCE_COUNT] = {
		[FROM_RUN] = 1,
		[FROM_TASK] = names_count(names, NAMES_TASKS),
		[FROM_MODULE] = names_count(names, NAMES_MODULES),
		[FROM_FUNCTION] = names_count(names, NAMES_FUNCTIONS),
		[FROM_LOCATION] = names_count(names, NAMES_LOCATIONS),
		[FROM_DETAIL] = names_count(names, NAMES_DETAILS),
		[FROM_CELL] = 1,
	};

	for (size_t i = 0; i < DIMENSION_SOURCE_COUNT; i++) {
		/* Names only grow, so what was read of them stays true. */
		if (cache->names_serial != names_serial(names))
			cache->sources[i].entries.count = 0;
		make_room(&cache->sources[i], counts[i]);
	}
	cache->input.names = names;
	cache->names_serial = names_serial(names);
}

static bool is_allowed(struct key_cache *cache, unsigned index)
{
	const struct dimension *dimension = &dimensions[index];
	bool allowed =
		dimension->text
			? where_allows(cache->where, index, dimension->text(&cache->input), 0)
			: where_allows(cache->where, index, NULL, dimension->number(&cache->input));

	free(TAKE(cache->input.made));
	return allowed;
}

static uint32_t read_key(struct key_cache *cache, const struct dimension *dimension)
{
	if (dimension->number)
		return key_of_number(dimension->number(&cache->input));
	uint32_t key = string_pool_add(&cache->rows->strings, dimension->text(&cache->input));

	free(TAKE(cache->input.made));
	return key;
}

void key_cache_read(struct key_cache *cache, enum dimension_source source, uint32_t id,
		    uint32_t *entry)
{
	unsigned needed = cache->sources[source].needed;
	bool allowed = true;

	cache->input.id = id;
	each_dimension (dimension, needed & cache->where->dimensions)
		allowed = allowed && is_allowed(cache, dimension);
	*entry++ = allowed ? KEYS_ALLOWED : KEYS_RULED_OUT;
	/* A comparison goes by all modules that ran, to tell which were renamed. */
	if (allowed || source == FROM_MODULE ||
	    ((source == FROM_FUNCTION || source == FROM_INLINED) && cache->keys_for_all))
		each_dimension (dimension, needed & cache->rows->dimensions)
			*entry++ = read_key(cache, &dimensions[dimension]);
}

/* Inlined calls may be added while a scan runs. */
static bool get_late(struct key_cache *cache, enum dimension_source source, uint32_t id,
		     struct row_keys *keys)
{
	make_room(&cache->sources[source], (size_t)id + 1);
	return key_cache_get(cache, source, id, keys);
}

static bool get_inlined(struct key_cache *cache, const struct frame *frame, struct row_keys *keys)
{
	return get_late(cache, FROM_INLINED, frame_inlined_name(cache->input.names, frame), keys);
}

bool key_cache_place(struct key_cache *cache, const struct frame *frame, struct row_keys *keys)
{
	return get_inlined(cache, frame, keys) &&
	       get_late(cache, FROM_LINE, frame_line_id(frame), keys) &&
	       key_cache_get(cache, FROM_LOCATION, frame->location, keys);
}

bool key_cache_location(struct key_cache *cache, uint32_t location, struct row_keys *keys)
{
	struct frame frame = { .location = location };

	if (cache->sources[FROM_INLINED].needed)
		frame.inlined = key_cache_inlined_at(cache, location);
	return key_cache_place(cache, &frame, keys);
}

bool key_cache_named_frame(struct key_cache *cache, const struct frame *frame,
			   struct row_keys *keys)
{
	bool allowed = key_cache_frame(cache, frame->function, keys);

	return get_inlined(cache, frame, keys) && allowed;
}

uint32_t key_cache_inlined_at(struct key_cache *cache, uint32_t location)
{
	struct source_line line = names_line(cache->input.names, location);

	cache->input.lines_pending |= line.state == LINE_NOT_ASKED;
	return line.inlined;
}

struct code_facts key_cache_facts(struct key_cache *cache, uint32_t function)
{
	const struct names *names = cache->input.names;
	const struct function *named = names_function(names, function);
	const struct module *module = names_module(names, named->module);
	struct rows *rows = cache->rows;
	struct code_facts facts = { 0 };

	if (rows->dimensions & DIM_BIT(DIM_MODULE)) {
		facts.path = string_pool_add(&rows->strings, names_string(names, module->path));
		uint32_t advice = named->flags & FUNCTION_NAMED_LATE ? 0 : module->advice;

		facts.advice = string_pool_add(&rows->strings, names_string(names, advice));
		facts.module_flags = (uint16_t)module->flags;
	}
	if (rows->dimensions & DIM_BIT(DIM_FUNCTION))
		facts.function_flags = (uint16_t)named->flags;
	return facts;
}

uint32_t key_cache_row(struct key_cache *cache, const struct row_keys *keys, uint32_t function)
{
	bool added;
	uint32_t id = rows_find(cache->rows, keys, &added);

	if (added)
		rows_get(cache->rows, id)->code = key_cache_facts(cache, function);
	return id;
}
