#include "rows.h"

#include "samptop/base/rng.h"

struct other_row {
	struct row_keys keys;
	uint32_t link; /* its id plus one */
};

void rows_init(struct rows *rows, size_t presence_words)
{
	*rows = (struct rows){ .presence_words = presence_words };
	words_init(&rows->words);
	keyset_init(&rows->others, sizeof(struct row_keys), sizeof(struct other_row));
}

void rows_deinit(struct rows *rows)
{
	words_deinit(&rows->words);
	vec_deinit(&rows->list);
	vec_deinit(&rows->firsts);
	keyset_deinit(&rows->others);
	vec_deinit(&rows->entries);
	vec_deinit(&rows->tallies);
	vec_deinit(&rows->presences);
}

/* Not memcmp(): the caller has just stored single values, and wider loads would wait for them. */
static bool same_keys(const struct row_keys *a, const struct row_keys *b)
{
	for (enum key key = 0; key < KEY_COUNT; key++)
		if (a->values[key] != b->values[key])
			return false;
	return a->parent == b->parent;
}

/* Where the row's id plus one is kept; 0 there for a new row. */
static uint32_t *find_link(struct rows *rows, const struct row_keys *keys)
{
	uint32_t lead = rows_lead(keys->values[KEY_FUNCTION], keys->values);

	while (rows->firsts.count <= lead)
		vec_push(&rows->firsts, 0);
	uint32_t *first = &rows->firsts.items[lead];

	if (!*first || same_keys(&rows_get(rows, *first - 1)->keys, keys))
		return first;
	uint32_t index = keyset_add(&rows->others, keys, NULL);

	return &((struct other_row *)keyset_item(&rows->others, index))->link;
}

uint32_t rows_find(struct rows *rows, const struct row_keys *keys, const struct code_facts *code)
{
	uint32_t *link = find_link(rows, keys);

	if (!*link) {
		vec_push(&rows->list,
			 (struct row){ *keys, code ? *code : (struct code_facts){ 0 } });
		for (size_t i = 0; i < rows->presence_words; i++)
			vec_push(&rows->presences, 0);
		*link = (uint32_t)rows->list.count;
	}
	return *link - 1;
}

void rows_prefetch(const struct rows *rows, uint32_t lead, bool deep)
{
	if (lead >= rows->firsts.count || !rows->firsts.items[lead])
		return;
	const struct row *row = rows_get(rows, rows->firsts.items[lead] - 1);

	__builtin_prefetch(row);
	__builtin_prefetch(&row->stacked);
	__builtin_prefetch(rows_presence(rows, rows->firsts.items[lead] - 1));
	if (deep && row->entries) {
		const struct tally *tally = &rows->tallies.items[row->entries - 1];

		__builtin_prefetch(&rows->entries.items[row->entries - 1]);
		__builtin_prefetch(tally);
		__builtin_prefetch(&tally->guessed);
	}
}

/* Where to begin the search for a channel's entries. */
static uint32_t first_link(const struct row *row, size_t channel)
{
	return row->channels >> channel % 32 & 1 ? row->entries : 0;
}

static void add_tally(struct rows *rows, uint32_t id, uint32_t channel, unsigned part,
		      const struct tally *tally)
{
	struct row *row = rows_get(rows, id);

	for (uint32_t link = first_link(row, channel); link;) {
		const struct entry *entry = &rows->entries.items[link - 1];

		if (entry->channel == channel && entry->part == part) {
			tally_add(&rows->tallies.items[link - 1], tally, 1);
			return;
		}
		link = entry->next;
	}
	vec_push(&rows->entries, (struct entry){ row->entries, channel, part });
	vec_push(&rows->tallies, *tally);
	row->entries = (uint32_t)rows->entries.count;
	row->channels |= 1U << channel % 32;
}

static void add_presence(struct rows *rows, uint32_t id, const uint64_t *presence, bool stacked)
{
	for (size_t i = 0; i < rows->presence_words; i++)
		rows_presence(rows, id)[i] |= presence[i];
	rows_get(rows, id)->stacked |= stacked;
}

void rows_add(struct rows *rows, uint32_t id, const struct weighed_cell *cell, unsigned part)
{
	for (size_t i = 0; i < cell->portion_count; i++)
		add_tally(rows, id, cell->portions[i].channel, part, &cell->portions[i].tally);
	add_presence(rows, id, cell->presence, PARTS_TOTAL >> part & 1);
}

void rows_fold(struct rows *rows, uint32_t id)
{
	const struct row *row = rows_get(rows, id);
	uint32_t parent = row->keys.parent - 1;

	for (uint32_t link = row->entries; link;) {
		struct entry entry = rows->entries.items[link - 1];
		struct tally tally = rows->tallies.items[link - 1];

		add_tally(rows, parent, entry.channel, part_of(ROLE_CALLEE, entry.part % 2),
			  &tally);
		link = entry.next;
	}
	add_presence(rows, parent, rows_presence(rows, id), row->stacked);
}

struct tally rows_read(const struct rows *rows, uint32_t id, size_t channel, unsigned parts)
{
	struct tally sum = { 0 };

	for (uint32_t link = first_link(rows_get(rows, id), channel); link;) {
		const struct entry *entry = &rows->entries.items[link - 1];

		if (entry->channel == channel && parts >> entry->part & 1)
			tally_add(&sum, &rows->tallies.items[link - 1], 1);
		link = entry->next;
	}
	return sum;
}

static uint64_t stir(uint64_t hash, uint64_t word)
{
	return rng_next(&(struct rng){ hash ^ word });
}

uint64_t rows_identity(const struct rows *rows, uint32_t id, const bool *nameless)
{
	uint64_t hash = 0;

	for (uint32_t link = id + 1; link; link = rows_get(rows, link - 1)->keys.parent) {
		const uint32_t *values = rows_get(rows, link - 1)->keys.values;

		for (enum key key = 0; key < KEY_COUNT; key++) {
			if (!values[key])
				continue;
			uint64_t word = values[key];

			if (nameless && PROGRAM_KEYS & KEY_BIT(key) && nameless[values[key]])
				word = 0;
			else if (key_kinds[key].is_text)
				word = words_get(&rows->words, values[key])->key;
			hash = stir(hash + key, word);
		}
	}
	return hash;
}
