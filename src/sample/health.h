/* Finds out whether the counters do what the plan expects, and says when to plan again. */
#pragma once

#include "active_plan.h"
#include "samptop/model/interval.h"

struct counter_health {
	/* What was found, for the next plan to allow for. */
	struct plan_constraints constraints;
	/* They have changed since the plan was made. */
	bool outdated;
	/* For how long guests had run at the start. */
	uint64_t guest_ticks;
	/* Until a hardware reference takes its first sample: how many it should have taken. */
	bool reference_fired;
	double expected_samples;
	/* No new plan is tried before this time. The pause grows while attempts follow each other.
	 */
	uint64_t retry_ns, retry_pause_ns;
	/* In the last interval a common event counted nothing, though the reference did. */
	bool suspicious;
	/* The same times for a plan that is tried only to see if it would differ. */
	uint64_t recheck_ns, recheck_pause_ns;
};

/* `max_counters` is --counters. */
void health_init(struct counter_health *health, const struct perf_api *perf, unsigned max_counters);
/* Takes each interval once it is complete and audited. */
void health_note_interval(struct counter_health *health, const struct active_plan *active,
			  const struct interval *interval);
bool health_wants_new_plan(struct counter_health *health, const struct evlist *evlist,
			   bool cpus_changed, uint64_t now_ns);
/* Whether it is time to see if counters have come free, or an event has died or come to life. */
bool health_wants_recheck(struct counter_health *health, const struct evlist *evlist,
			  uint64_t now_ns);
/* After an attempt that failed, or whose cause may well come back. */
void health_delay_retry(struct counter_health *health, uint64_t now_ns);
