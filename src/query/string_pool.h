/* Copies of the distinct strings of a report's rows, so that it outlives its intervals' names. */
#pragma once

#include "samptop/base/intern.h"

/* The number of NULL and "". */
enum { STRING_NONE = 0 };

struct string_pool {
	struct intern texts;
	/* By number: hash_text(). */
	VEC(uint64_t) hashes;
};

void string_pool_init(struct string_pool *pool);
void string_pool_deinit(struct string_pool *pool);
uint32_t string_pool_add(struct string_pool *pool, const char *text);

static inline size_t string_pool_count(const struct string_pool *pool)
{
	return pool->hashes.count;
}

/* NULL for STRING_NONE. */
static inline const char *string_pool_text(const struct string_pool *pool, uint32_t number)
{
	return number == STRING_NONE ? NULL : intern_text(&pool->texts, number);
}

static inline bool string_pool_has(const struct string_pool *pool, const char *text)
{
	return intern_find(&pool->texts, text) != INTERN_NONE;
}
