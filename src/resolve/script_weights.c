#include "script_weights.h"

#include <sys/param.h>

#include "samptop/base/mem.h"
#include "samptop/model/instant_source.h"

/* With so many ordinary samples, a thread is all but sure to have instant ones. */
enum { ENOUGH_SAMPLES = 32 };

struct thread_count {
	uint32_t tid, event;
	uint32_t samples;
};

/* The ordinary samples of one lane, in one thread or in those that count as one. */
struct sample_pool {
	uint32_t pid, tid, lane;
	uint32_t takers;
	uint64_t events;
	/* The CPUs that they were on, by their last six bits; and one of them. */
	uint64_t cpus;
	uint16_t cpu;
};

struct pool_taker {
	const struct script_cell *instant;
	uint32_t pool;
};

struct sample_pools {
	const struct plan *plan;
	/* Empty unless threads share. */
	struct keyset counts;
	struct keyset pools;
	VEC(struct pool_taker) takers;
};

static struct sample_pool key_of(const struct sample_pools *pools, const struct script_cell *sample,
				 uint32_t lane)
{
	struct thread_count key = { sample->tid, pools->plan->lanes.items[lane].event };
	uint32_t index = keyset_find(&pools->counts, &key);
	const struct thread_count *count =
		index == KEYSET_NONE ? &key : keyset_item(&pools->counts, index);
	bool alone = !pools->counts.count || count->samples >= ENOUGH_SAMPLES;

	return (struct sample_pool){ sample->pid, alone ? sample->tid : 0, lane };
}

static struct sample_pool *pool_of(struct sample_pools *pools, const struct script_cell *ordinary)
{
	struct sample_pool key = key_of(pools, ordinary, ordinary->cell.lane);
	uint32_t index = keyset_add(&pools->pools, &key, NULL);

	return keyset_item(&pools->pools, index);
}

/* Of an event's lanes, the sample takes the one that has the fewest for its events. */
static void join_pool(struct sample_pools *pools, const struct script_cell *instant, size_t event)
{
	struct pool_taker taker = { instant, KEYSET_NONE };
	double least = 0;

	for (uint32_t lane = 0; lane < pools->plan->lanes.count; lane++) {
		if (pools->plan->lanes.items[lane].event != event)
			continue;
		struct sample_pool key = key_of(pools, instant, lane);
		uint32_t index = keyset_find(&pools->pools, &key);

		if (index == KEYSET_NONE)
			continue;
		const struct sample_pool *pool = keyset_item(&pools->pools, index);
		double density = pool->takers / (double)pool->events;

		if (taker.pool == KEYSET_NONE || density < least) {
			taker.pool = index;
			least = density;
		}
	}
	if (taker.pool == KEYSET_NONE)
		return;
	((struct sample_pool *)keyset_item(&pools->pools, taker.pool))->takers++;
	vec_push(&pools->takers, taker);
}

static void fill_pools(struct sample_pools *pools, const struct script_weights *weights, bool share)
{
	const struct plan *plan = pools->plan;

	for (size_t i = 0; share && i < weights->ordinary.count; i++) {
		const struct script_cell *ordinary = &weights->ordinary.items[i];
		uint32_t key[] = { ordinary->tid, plan->lanes.items[ordinary->cell.lane].event };
		uint32_t index = keyset_add(&pools->counts, key, NULL);

		((struct thread_count *)keyset_item(&pools->counts, index))->samples++;
	}
	vec_each (ordinary, &weights->ordinary) {
		struct sample_pool *pool = pool_of(pools, ordinary);

		pool->events += ordinary->cell.weight;
		pool->cpu = ordinary->cell.cpu;
		pool->cpus |= UINT64_C(1) << pool->cpu % 64;
	}
	vec_each (instant, &weights->instant)
		for (size_t event = 0; event < plan->events.count; event++)
			if (instant_event_for(plan, event) == instant->cell.lane &&
			    !(plan->events.items[event].exclude_kernel && instant->cell.caller))
				join_pool(pools, instant, event);
}

void script_weights_settle(struct script_weights *weights, const struct plan *plan, bool share,
			   struct cell_table *cells)
{
	struct sample_pools pools = { plan };

	keyset_init(&pools.counts, offsetof(struct thread_count, samples),
		    sizeof(struct thread_count));
	keyset_init(&pools.pools, offsetof(struct sample_pool, takers), sizeof(struct sample_pool));
	fill_pools(&pools, weights, share);
	vec_each (taker, &pools.takers) {
		struct sample_pool *pool = keyset_item(&pools.pools, taker->pool);
		struct cell cell = taker->instant->cell;

		cell.lane = (uint16_t)pool->lane;
		cell.weight = MAX((pool->events + pool->takers / 2) / pool->takers, 1);
		/* Where cores differ, a lane runs only on some. */
		if (!(pool->cpus >> cell.cpu % 64 & 1))
			cell.cpu = pool->cpu;
		cell_table_add(cells, &cell, taker->instant->read_pid);
	}
	vec_each (ordinary, &weights->ordinary)
		if (!pool_of(&pools, ordinary)->takers)
			cell_table_add(cells, &ordinary->cell, ordinary->read_pid);
	weights->ordinary.count = weights->instant.count = 0;
	keyset_deinit(&pools.counts);
	keyset_deinit(&pools.pools);
	vec_deinit(&pools.takers);
}

void script_weights_deinit(struct script_weights *weights)
{
	vec_deinit(&weights->ordinary);
	vec_deinit(&weights->instant);
}
