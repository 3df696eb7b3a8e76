/* Waiting time in a plan and its intervals.
 *
 * A plan with waits has the event `wait`, with the last lane, and `wall`, which has no cells of its
 * own. A cell of `wait` has nanoseconds for its weight, the polls that saw it for its samples,
 * CPU_NONE, a detail, and a stack even if the plan has no others. */
#pragma once

#include "samptop/model/interval.h"

#define WAIT_EVENT "wait"
#define WALL_EVENT "wall"

enum wait_reason {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_CONDITION,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_POLL,
	WAIT_SLEEP,
	WAIT_CHILD,
	WAIT_RUN_QUEUE,
	WAIT_THROTTLED,
	WAIT_STOPPED,
};

/* As a detail has it. */
const char *wait_reason_name(enum wait_reason reason);
/* A detail's `holder_state`, if that is no reason. */
#define HOLDER_RUNNING "running"

/* A copy of a plan, with its sets and lanes, that has waits too. NULL if they don't fit. */
struct plan *plan_with_waits(const struct plan *plan);
/* Gives an interval that is not yet delivered such a copy of its plan. */
void interval_add_wait_lane(struct interval *interval, struct plan *plan, struct lane_stats stats);

static inline bool plan_lane_is_wait(const struct plan *plan, size_t lane)
{
	return plan->events.items[plan->lanes.items[lane].event].flags & EVENT_WAIT;
}

static inline bool plan_has_waits(const struct plan *plan)
{
	return plan->lanes.count && plan_lane_is_wait(plan, plan->lanes.count - 1);
}
