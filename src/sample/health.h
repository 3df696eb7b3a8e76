/* Finds out whether the counters do what the plan expects, and says when to plan again. */
#pragma once

#include "evlist.h"
#include "samptop/model/interval.h"

struct counter_health {
	/* What was found, for the next plan to allow for. */
	struct plan_constraints constraints;
	/* Until a hardware reference takes its first sample: how many it should have taken. */
	bool reference_fired;
	double expected_samples;
	/* No new plan is tried before this time. The pause grows while attempts follow each other.
	 */
	uint64_t retry_ns, retry_pause_ns;
};

/* Takes each interval once it is complete. */
void health_note_interval(struct counter_health *health, const struct interval *interval);
bool health_wants_new_plan(struct counter_health *health, const struct evlist *evlist,
			   bool cpus_changed, uint64_t now_ns);
/* After an attempt that failed, or whose cause may well come back. */
void health_delay_retry(struct counter_health *health, uint64_t now_ns);
