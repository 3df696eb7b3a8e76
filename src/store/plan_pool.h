/* Keeps one copy of each distinct plan of many results. Zeroed, it is empty. */
#pragma once

#include "samptop/model/plan.h"

struct plan_pool {
	struct plan_list plans;
	/* Each as it is saved. */
	VEC(struct strbuf) bodies;
};

/* Both return the pool's equal plan; the second NULL if there is none. */
struct plan *plan_pool_add(struct plan_pool *pool, struct plan *plan);
struct plan *plan_pool_find(const struct plan_pool *pool, const struct plan *plan);
void plan_pool_deinit(struct plan_pool *pool);
