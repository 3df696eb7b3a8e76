#include "samptop/sample/unfinished.h"

#include <math.h>
#include <string.h>

#include "samptop/base/keyset.h"

/* A task with no more samples than this stands in for those that ended without any. */
enum { FEW_SAMPLES = 2 };

/* An ended task's samples in one lane. */
struct ended_task {
	uint32_t tid, lane;
	uint64_t samples;
};

struct lane_takers {
	/* The ended tasks with samples, and those of them with few. */
	unsigned all, brief;
	/* The events that each gets, and that each brief one gets besides. */
	double own, extra;
};

/* NULL if the cell's task lives on. */
static struct ended_task *task_of(struct keyset *tasks, const struct keyset *ended,
				  const struct interval *interval, const struct cell *cell)
{
	uint32_t key[] = { names_task(interval->names, cell->task)->tid, cell->lane };

	if (keyset_find(ended, key) == KEYSET_NONE)
		return NULL;
	uint32_t index = keyset_add(tasks, key, NULL);

	return keyset_item(tasks, index);
}

/* Returns the events that are left over. */
static double share_out(struct lane_takers *takers, double events, uint64_t sav)
{
	takers->own = takers->all ? fmin(events / takers->all, (double)sav) : 0;
	events -= takers->own * takers->all;
	takers->extra = takers->brief ? events / takers->brief : 0;
	return takers->brief ? 0 : events;
}

static void place(struct unfinished_carry *carry, struct interval *interval,
		  const struct keyset *ended)
{
	size_t lane_count = interval->plan->lanes.count;
	AUTO_FREE struct lane_takers *takers = mem_new(lane_count, sizeof *takers);
	AUTO(keyset_deinit) struct keyset tasks;
	struct ended_task *task;

	keyset_init(&tasks, offsetof(struct ended_task, samples), sizeof *task);
	for (size_t i = 0; i < interval->cell_count; i++)
		if ((task = task_of(&tasks, ended, interval, &interval->cells[i])))
			task->samples += interval->cells[i].samples;
	for (uint32_t i = 0; i < tasks.count; i++) {
		task = keyset_item(&tasks, i);
		takers[task->lane].all++;
		takers[task->lane].brief += task->samples <= FEW_SAMPLES;
	}
	/* At first a SAV may be longer than every task. The next interval has a shorter one. */
	for (size_t lane = 0; lane < lane_count; lane++) {
		const struct lane_stats *stats = &interval->lanes[lane];
		double own = (double)stats->unfinished;

		carry->events[lane] =
			fmin(own, share_out(&takers[lane], own + carry->events[lane], stats->sav));
	}
	for (size_t i = 0; i < interval->cell_count; i++) {
		struct cell *cell = &interval->cells[i];
		const struct lane_takers *lane = &takers[cell->lane];

		if (!(task = task_of(&tasks, ended, interval, cell)))
			continue;
		double events = lane->own + (task->samples <= FEW_SAMPLES ? lane->extra : 0);

		cell->unfinished =
			(uint32_t)fmin(events * cell->samples / (double)task->samples, UINT32_MAX);
	}
}

void unfinished_place(struct unfinished_carry *carry, struct interval *interval)
{
	AUTO(keyset_deinit) struct keyset ended;

	keyset_init(&ended, sizeof(uint32_t), sizeof(uint32_t));
	vec_each (tid, &interval->ended_tids)
		keyset_add(&ended, tid, NULL);
	vec_deinit(&interval->ended_tids);
	if (!ended.count)
		return;
	if (carry->plan != interval->plan) {
		unfinished_carry_deinit(carry);
		carry->plan = plan_ref(interval->plan);
	}
	place(carry, interval, &ended);
}

void unfinished_carry_deinit(struct unfinished_carry *carry)
{
	plan_unref(carry->plan);
	memset(carry, 0, sizeof *carry);
}
