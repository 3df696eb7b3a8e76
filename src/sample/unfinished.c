#include "samptop/sample/unfinished.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"

/* A brief task stands in for those that ended without a sample. It ran for few of their periods,
 * however many samples a shorter SAV gave it. It takes only so many periods of theirs, so that one
 * chance sample does not stand for them all. */
enum { FEW_PERIODS = 2, MOST_EXTRA_PERIODS = 16 };
#define CARRY_NS NS_PER_S

/* An ended task's samples in one lane. */
struct ended_task {
	uint32_t tid, lane;
	uint64_t samples;
};

struct lane_takers {
	/* The ended tasks with samples, and those of them with no more than `few_samples`. */
	unsigned all, brief;
	uint64_t few_samples;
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

/* Brings what a lane carries up to this interval, and adds the interval's own events. */
static void carry_on(struct carried_events *carried, const struct interval *interval, size_t lane)
{
	const struct lane_stats *stats = &interval->lanes[lane];

	if (!carried->events || interval->start_ns >= carried->until_ns)
		*carried = (struct carried_events){ 0 };
	if ((double)stats->unfinished >= carried->events)
		carried->until_ns = interval->end_ns + CARRY_NS;
	carried->events += (double)stats->unfinished;
	carried->sav = MAX(carried->sav, stats->sav);
}

/* Returns what each taker gets, and leaves the rest in `events`. */
static double share_out(double *events, unsigned takers, uint64_t most)
{
	double taken = fmin(*events, (double)takers * (double)most);

	*events -= taken;
	return takers ? taken / takers : 0;
}

static void place(struct unfinished_carry *carry, struct interval *interval,
		  const struct keyset *ended)
{
	size_t lane_count = interval->plan->lanes.count;
	AUTO_FREE struct lane_takers *takers = mem_new(lane_count, sizeof *takers);
	AUTO(keyset_deinit) struct keyset tasks;
	struct ended_task *task;

	for (size_t lane = 0; lane < lane_count; lane++) {
		carry_on(&carry->lanes[lane], interval, lane);
		takers[lane].few_samples =
			FEW_PERIODS * carry->lanes[lane].sav / interval->lanes[lane].sav;
	}
	keyset_init(&tasks, offsetof(struct ended_task, samples), sizeof *task);
	for (size_t i = 0; i < interval->cell_count; i++)
		if ((task = task_of(&tasks, ended, interval, &interval->cells[i])))
			task->samples += interval->cells[i].samples;
	for (uint32_t i = 0; i < tasks.count; i++) {
		task = keyset_item(&tasks, i);
		takers[task->lane].all++;
		takers[task->lane].brief += task->samples <= takers[task->lane].few_samples;
	}
	for (size_t lane = 0; lane < lane_count; lane++) {
		struct carried_events *carried = &carry->lanes[lane];

		takers[lane].own =
			share_out(&carried->events, takers[lane].all, interval->lanes[lane].sav);
		takers[lane].extra = share_out(&carried->events, takers[lane].brief,
					       MOST_EXTRA_PERIODS * carried->sav);
	}
	for (size_t i = 0; i < interval->cell_count; i++) {
		struct cell *cell = &interval->cells[i];
		const struct lane_takers *lane = &takers[cell->lane];

		if (!(task = task_of(&tasks, ended, interval, cell)))
			continue;
		double events = lane->own + (task->samples <= lane->few_samples ? lane->extra : 0);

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
