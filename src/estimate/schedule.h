/* Schedules: in which of a plan's sets an event has a counter. */
#pragma once

#include "samptop/model/plan.h"

/* Some of a plan's sets. */
struct set_mask {
	uint64_t words[PLAN_MAX_SETS / 64];
};

static inline bool sets_have(struct set_mask sets, unsigned set)
{
	return sets.words[set / 64] >> set % 64 & 1;
}

static inline void sets_add(struct set_mask *sets, unsigned set)
{
	sets->words[set / 64] |= UINT64_C(1) << set % 64;
}

static inline struct set_mask sets_common(struct set_mask a, struct set_mask b)
{
	return (struct set_mask){ { a.words[0] & b.words[0], a.words[1] & b.words[1] } };
}

static inline bool sets_equal(struct set_mask a, struct set_mask b)
{
	return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

static inline unsigned sets_count(struct set_mask sets)
{
	return (unsigned)(__builtin_popcountll(sets.words[0]) +
			  __builtin_popcountll(sets.words[1]));
}

/* When something has a counter under one plan. Zeroed, never. */
struct schedule {
	bool always;
	struct set_mask sets;
};

static inline bool schedule_has(struct schedule schedule, unsigned set)
{
	return set == SET_ALWAYS ? schedule.always : sets_have(schedule.sets, set);
}

/* `events` gives each of the plan's events an index, or -1. Returns the schedule of one index. */
static inline struct schedule schedule_of_event(const struct plan *plan, const int *events,
						int event)
{
	struct schedule schedule = { 0 };

	vec_each (lane, &plan->lanes) {
		if (events[lane->event] != event)
			continue;
		if (lane->set == SET_ALWAYS)
			schedule.always = true;
		else
			sets_add(&schedule.sets, lane->set);
	}
	return schedule;
}
