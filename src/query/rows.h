/* Rows, found by their keys, and their tallies. A row takes memory only for the channels in which
 * it has samples. */
#pragma once

#include "keys.h"
#include "weights.h"
#include "words.h"

#define ROW_NONE KEYSET_NONE

/* A word's value, or a number plus one; 0 for unknown and for a key that rows don't have. */
struct row_keys {
	uint32_t values[KEY_COUNT];
	/* In a tree of calls, the caller's row plus one. */
	uint32_t parent;
};

/* What a module or function brings along. Strings are numbered as in the keys. */
struct code_facts {
	uint32_t path, advice;
	uint16_t module_flags, function_flags;
};

struct row {
	struct row_keys keys;
	struct code_facts code;
	/* Its first entry plus one. */
	uint32_t entries;
	/* A bit for each entry's channel, modulo 32: saves most searches that would fail. */
	uint32_t channels;
	/* Where threads are counted: how many it has, and the first one's id. */
	uint32_t thread_count, first_tid;
	/* It ran while stacks were collected. */
	bool stacked;
};

/* How a sample belongs to a row. */
enum role { ROLE_UNSTACKED, ROLE_SELF, ROLE_CALLEE, ROLE_COUNT };

/* A row's samples are kept apart by role, and by user and kernel mode. */
enum { PART_COUNT = 2 * ROLE_COUNT };

static inline unsigned part_of(enum role role, bool kernel)
{
	return 2 * role + kernel;
}

/* Choices of parts, a bit each. */
enum {
	PARTS_OWN = 0x0f,
	PARTS_SELF = 0x0c, /* the row's own, in the time with stacks */
	PARTS_TOTAL = 0x3c,
	PARTS_USER = 0x15,
	PARTS_KERNEL = 0x2a,
};

/* A link in a row's list of tallies. The tallies lie apart, so that a search reads little. */
struct entry {
	uint32_t next;
	uint32_t channel : 29, part : 3;
};

struct rows {
	struct words words;
	VEC(struct row) list;
	/* Where there are many rows, most leads have just one. So the first is found without
	 * hashing: here is its id plus one, by its lead. The rest are in `others`. */
	VEC(uint32_t) firsts;
	struct keyset others;
	VEC(struct entry) entries;
	/* One per entry. */
	VEC(struct tally) tallies;
	/* `presence_words` for each row: the union over its samples. */
	VEC(uint64_t) presences;
	size_t presence_words;
};

void rows_init(struct rows *rows, size_t presence_words);
void rows_deinit(struct rows *rows);

static inline struct row *rows_get(const struct rows *rows, uint32_t id)
{
	return &rows->list.items[id];
}

static inline uint64_t *rows_presence(const struct rows *rows, uint32_t id)
{
	return &rows->presences.items[id * rows->presence_words];
}

/* The string's value that best tells a row from the others. */
static inline uint32_t rows_lead(uint32_t function, const uint32_t task_values[TASK_KEY_COUNT])
{
	return function ? function : task_values[KEY_THREAD];
}

/* A word's text; NULL for 0, which is unknown. */
static inline const char *rows_string(const struct rows *rows, uint32_t value)
{
	return value ? words_get(&rows->words, value)->text : NULL;
}

/* Adds the row if it is new. `code` may be NULL. */
uint32_t rows_find(struct rows *rows, const struct row_keys *keys, const struct code_facts *code);
/* Starts to fetch the first row of a lead into the cache; or with `deep`, once that has had
 * time to arrive, its entries. */
void rows_prefetch(const struct rows *rows, uint32_t lead, bool deep);
void rows_add(struct rows *rows, uint32_t id, const struct weighed_cell *cell, unsigned part);
/* Adds all that a row has to its parent, as the parent's callees. */
void rows_fold(struct rows *rows, uint32_t id);
struct tally rows_read(const struct rows *rows, uint32_t id, size_t channel, unsigned parts);
/* Depends on the keys' text and numbers alone. `nameless`, by string value, marks the names that
 * make no difference in PROGRAM_KEYS; it may be NULL. */
uint64_t rows_identity(const struct rows *rows, uint32_t id, const bool *nameless);
