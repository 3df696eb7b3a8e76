/* The planner: packs the events of a request into sets that fit the counters. */
#pragma once

#include "perf_api.h"
#include "samptop/os/cpuset.h"

/* The CPUs of one kind, and the sets that take turns on them. */
struct core_sets {
	/* Empty where cores don't differ. */
	char pmu[PMU_NAME_SIZE];
	struct cpuset cpus;
	unsigned first_set, set_count;
};

enum { MAX_CORE_KINDS = EVENT_MAX_ENCODINGS + 1 };

/* A plan, and where its sets run. The lanes of a set stand together, the reference's first. After
 * the sets come the timers that never rotate, and then the other such lanes. */
struct placement {
	struct plan *plan;
	/* The CPUs that are online, and those of them that are sampled. */
	struct cpuset online, cpus;
	struct core_sets kinds[MAX_CORE_KINDS];
	unsigned kind_count;
	/* How often each hardware event came in its trial, per second; else 0. */
	double trial_rates[PLAN_MAX_EVENTS];
	/* Counters are held by others or do not count, which may pass. */
	bool degraded;
};

/* What the planner must allow for. */
struct plan_constraints {
	/* --counters; 0 for as many as fit. */
	unsigned max_counters;
	/* A CPU on which a set stopped running, or -1; and how many sets did before that, or 0. */
	int starved_cpu;
	unsigned sets_before_starving;
	/* Hardware events were seen to take no samples: precise ones, and any. */
	bool dead_precision, dead_pmu;
	/* Virtual machines run here. */
	bool guests;
};

/* Makes a placement that has only its CPUs set. `chosen` is NULL for all. */
bool planner_find_cpus(struct placement *placement, const struct perf_api *perf,
		       const struct cpuset *chosen, struct error *err);
/* Runs trials, so no set of ours may have the counters. Takes a placement with only its CPUs
 * set. The caller owns `placement->plan`. */
bool planner_place(struct placement *placement, const struct plan *request,
		   const struct plan_constraints *constraints, const struct perf_api *perf,
		   struct error *err);
/* How to ask for an event on one kind of core; NULL if it is absent there. */
const struct event_encoding *planner_encoding(const struct event *event,
					      const struct core_sets *kind);
bool planner_uses_pmu(const struct plan *plan);
/* Puts a note before all others. */
void planner_warn(struct plan *plan, const char *note);
