#include "plan_pool.h"

#include <string.h>

#include "codec.h"

static struct strbuf encode(const struct plan *plan)
{
	AUTO(body_writer_deinit) struct body_writer sections = { 0 };
	struct strbuf body = { 0 };

	put_plan(&sections, plan);
	body_join(&sections, &body);
	return body;
}

struct plan *plan_pool_find(const struct plan_pool *pool, const struct plan *plan)
{
	AUTO(strbuf_deinit) struct strbuf body = encode(plan);

	vec_each (known, &pool->bodies)
		if (known->length == body.length &&
		    memcmp(known->data, body.data, body.length) == 0)
			return pool->plans.items[known - pool->bodies.items];
	return NULL;
}

struct plan *plan_pool_add(struct plan_pool *pool, struct plan *plan)
{
	struct plan *known = plan_pool_find(pool, plan);

	if (known)
		return known;
	vec_push(&pool->plans, plan_ref(plan));
	vec_push(&pool->bodies, encode(plan));
	return plan;
}

void plan_pool_deinit(struct plan_pool *pool)
{
	plan_list_deinit(&pool->plans);
	vec_each (body, &pool->bodies)
		strbuf_deinit(body);
	vec_deinit(&pool->bodies);
}
