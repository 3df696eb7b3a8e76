#include "samptop/model/waits.h"

const char *wait_reason_name(enum wait_reason reason)
{
	static const char *const names[] = {
		[WAIT_OTHER] = "other",         [WAIT_LOCK] = "lock",
		[WAIT_CONDITION] = "condition", [WAIT_DISK] = "disk",
		[WAIT_NETWORK] = "network",     [WAIT_PIPE] = "pipe",
		[WAIT_POLL] = "poll",           [WAIT_SLEEP] = "sleep",
		[WAIT_CHILD] = "child",         [WAIT_RUN_QUEUE] = "run-queue",
		[WAIT_THROTTLED] = "throttled", [WAIT_STOPPED] = "stopped",
	};

	return names[reason];
}

struct plan *plan_with_waits(const struct plan *plan)
{
	if (plan->events.count + 2 > PLAN_MAX_EVENTS || plan->lanes.count >= PLAN_MAX_LANES)
		return NULL;
	struct plan *copy = plan_copy_request(plan);
	size_t wait = plan_add_event(copy, &(struct event){ (char *)WAIT_EVENT, EVENT_WAIT });

	plan_add_event(copy, &(struct event){ (char *)WALL_EVENT, EVENT_WAIT });
	copy->set_count = plan->set_count;
	vec_each (lane, &plan->lanes)
		vec_push(&copy->lanes, *lane);
	vec_push(&copy->lanes, (struct lane){ (uint16_t)wait, SET_ALWAYS });
	return copy;
}

void interval_add_wait_lane(struct interval *interval, struct plan *plan, struct lane_stats stats)
{
	plan_unref(interval->plan);
	interval->plan = plan_ref(plan);
	interval->lanes = mem_resize(interval->lanes, plan->lanes.count, sizeof *interval->lanes);
	interval->lanes[plan->lanes.count - 1] = stats;
}
