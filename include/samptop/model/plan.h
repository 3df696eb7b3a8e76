/* A plan: the events and ratios being collected, and how the events take turns.
 *
 * `events` fills in what is wanted, and `sample` adds the sets and lanes. From then on the plan
 * is immutable, and shared by every interval that was sampled under it. */
#pragma once

#include <stdatomic.h>

#include "samptop/base/strings.h"
#include "samptop/base/vec.h"
#include "samptop/model/event.h"

enum { PLAN_MAX_EVENTS = 64, PLAN_MAX_SETS = 128, PLAN_MAX_LANES = 1024, PLAN_MAX_RATIOS = 256 };

/* The set of a lane that never rotates. */
#define SET_ALWAYS UINT16_MAX

/* The index of the reference among a plan's events. */
enum { PLAN_REFERENCE = 0 };

/* These values are saved in results. */
enum stack_mode { STACKS_NONE, STACKS_FP, STACKS_DWARF };

struct ratio {
	char *name, *formula;
	/* What it means, and what to try when it is high. May be NULL. */
	char *help;
	double warn_above; /* NAN: no threshold */
};

struct ratio_list {
	struct ratio *items;
	size_t count, capacity;
};

/* Appends a copy, in place of any ratio of the same name. */
void ratio_list_add(struct ratio_list *list, const struct ratio *ratio);
/* By name in any letter case, or NULL. */
const struct ratio *ratio_list_find(const struct ratio_list *list, const char *name);
void ratio_list_deinit(struct ratio_list *list);

/* Events that must share a set, because one ratio divides them. Not saved. */
struct ratio_group {
	size_t ratio;
	uint64_t events; /* a bit per index in the plan */
};

/* One event in one set. The reference has a lane in every set. */
struct lane {
	uint16_t event, set;
};

/* Part of each note which says no more than that there are no hardware events. */
#define NOTE_BY_TIMER "sampling by timer (cpu-clock)"

struct plan {
	atomic_uint refs;
	/* The groups asked for, comma separated; NULL for loose events. */
	char *group;
	VEC(struct event) events;
	/* The event that tells running time: the reference, or cpu-clock beside `cycles`. An
	 * imported plan may have none: see plan_has_timer(). */
	size_t timer;
	/* Those whose events are all in the plan, the group's own first. */
	struct ratio_list ratios;
	VEC(struct ratio_group) ratio_groups;
	/* What the user should know, a line each, the weightiest first: no PMU, events left out,
	 * hidden processes, a ratio that fits no set. Safe text. */
	struct strlist notes;

	/* Where cores differ, each PMU has sets of its own, which run only on its CPUs. */
	unsigned set_count;
	/* An event with no lane was not collected: its numbers are unknown, not 0. */
	VEC(struct lane) lanes;
	enum stack_mode stacks;
	/* How much of the user stack a sample copies; 0 for what is needed. Not saved. */
	uint32_t stack_bytes;
};

struct plan *plan_new(void);
/* A copy of what is wanted, without sets and lanes. */
struct plan *plan_copy_request(const struct plan *plan);
struct plan *plan_ref(struct plan *plan);
void plan_unref(struct plan *plan);

/* If not, `timer` is the reference, and running time is unknown. */
static inline bool plan_has_timer(const struct plan *plan)
{
	return plan->events.items[plan->timer].flags & EVENT_TIMER;
}

/* Appends a copy and returns its index. */
size_t plan_add_event(struct plan *plan, const struct event *event);
/* An index, by event_same_name(), or -1. */
int plan_find_event(const struct plan *plan, const char *name);

struct plan_list {
	struct plan **items;
	size_t count, capacity;
};

/* Drops the list's references. */
void plan_list_deinit(struct plan_list *list);
