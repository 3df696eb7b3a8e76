/* Rows, found by their keys, and their tallies. A row takes memory only for the dimensions that
 * the rows have, and the channels and buckets in which it has samples. */
#pragma once

#include "buckets.h"
#include "dimensions.h"
#include "host_times.h"
#include "samptop/base/keyset.h"
#include "samptop/estimate/estimator.h"
#include "string_pool.h"

#define ROW_NONE KEYSET_NONE

/* A key is a row's value in one dimension: a string of the rows' pool, or a number's key. */
enum { KEY_UNKNOWN = STRING_NONE };

static inline uint32_t key_of_number(uint32_t number)
{
	return number + 1;
}

/* -1 if it is unknown. */
static inline int64_t key_number(uint32_t key)
{
	return (int64_t)key - 1;
}

/* In a table of keys, the path of the row that idle threads are folded into. */
#define ROW_PATH_IDLE UINT32_MAX

struct row_keys {
	/* Tells apart rows that agree in every dimension, as those of different call paths. */
	uint32_t path;
	/* Each dimension that the rows have has a slot. */
	uint32_t slots[MAX_DIMENSIONS];
};

/* What a module or function brings along. */
struct code_facts {
	uint32_t path, advice; /* strings */
	uint16_t module_flags, function_flags;
};

struct grouped_row {
	struct code_facts code;
	/* Where threads are counted: how many it has, the id of the one last seen, and which
	 * bitmap holds that one. */
	uint32_t thread_count, last_tid, last_bits;
	/* The serial of the last cell that it got, so that a recursion gets each only once. */
	uint32_t last_cell;
	/* It ran while stacks were collected. */
	bool stacked;
	/* Those that it got cells for, a bit each. */
	uint8_t buckets;
	/* The union of its cells' watch bits, and then the heads of its lists of tallies. */
	uint32_t watch_bits[];
};

struct row_tally {
	uint32_t next;
	uint32_t channel : 29, bucket : 3;
	struct tally tally;
};

struct rows {
	unsigned dimensions;
	uint8_t slot_of[MAX_DIMENSIONS];
	size_t watch_words, list_count;
	struct string_pool strings;
	/* An item is the part of a struct row_keys that is in use, and then a struct grouped_row.
	 */
	struct keyset set;
	/* In linked lists: for each row, one per channel, unless there are very many of those. */
	VEC(struct row_tally) tallies;
	/* With these, each tally has a rate at the same index. */
	const struct host_times *times;
	VEC(struct rate) rates;
};

/* Borrows `times`, which may be NULL. */
void rows_init(struct rows *rows, unsigned dimension_mask, const struct schema *schema,
	       const struct host_times *times);
void rows_deinit(struct rows *rows);

static inline uint32_t rows_count(const struct rows *rows)
{
	return rows->set.count;
}

/* Moves when a row is added. */
static inline struct grouped_row *rows_get(const struct rows *rows, uint32_t id)
{
	return (void *)((char *)keyset_item(&rows->set, id) + rows->set.key_size);
}

/* The words of a row's struct row_keys, as far as they are in use. */
static inline const uint32_t *rows_key_words(const struct rows *rows, uint32_t id)
{
	return keyset_item(&rows->set, id);
}

static inline uint32_t rows_path(const struct rows *rows, uint32_t id)
{
	return rows_key_words(rows, id)[0];
}

/* KEY_UNKNOWN also for a dimension that the rows don't have. */
static inline uint32_t rows_key(const struct rows *rows, uint32_t id, unsigned dimension)
{
	return rows->dimensions & DIM_BIT(dimension)
		       ? rows_key_words(rows, id)[1 + rows->slot_of[dimension]]
		       : KEY_UNKNOWN;
}

static inline const char *rows_text(const struct rows *rows, uint32_t id, unsigned dimension)
{
	return string_pool_text(&rows->strings, rows_key(rows, id, dimension));
}

/* Adds the row if it is new. `added` may be NULL. */
uint32_t rows_find(struct rows *rows, const struct row_keys *keys, bool *added);
void rows_add_cell(struct rows *rows, uint32_t id, const struct cell_estimate *cell,
		   unsigned bucket);
/* After the scan: adds all that a row of `from` has, which may be of the same rows; with
 * `as_callee`, to the buckets of callees. */
void rows_add_row(struct rows *rows, uint32_t id, const struct rows *from, uint32_t from_id,
		  bool as_callee);
struct tally rows_read(const struct rows *rows, uint32_t id, size_t channel, unsigned buckets);
/* The same per second, for rows with `times`. */
struct tally rows_read_rate(const struct rows *rows, uint32_t id, size_t channel, unsigned buckets,
			    enum watched_time which);
