#include "string_pool.h"

void string_pool_init(struct string_pool *pool)
{
	*pool = (struct string_pool){ 0 };
	intern_add(&pool->texts, "");
	vec_push(&pool->hashes, 0);
}

void string_pool_deinit(struct string_pool *pool)
{
	intern_deinit(&pool->texts);
	vec_deinit(&pool->hashes);
}

uint32_t string_pool_add(struct string_pool *pool, const char *text)
{
	if (!text || !*text)
		return STRING_NONE;
	uint32_t number = intern_add(&pool->texts, text);

	if (number == pool->hashes.count)
		vec_push(&pool->hashes, hash_text(text));
	return number;
}
