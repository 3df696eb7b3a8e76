/* The plan and the run that stand for a recording. */
#pragma once

#include "recording.h"
#include "samptop/events/registry.h"
#include "samptop/model/timeline.h"

/* Has a lane for each event, and gives the file's events their lanes. NULL if none is of use.
 * `registry` may be NULL. */
struct plan *recorded_plan_new(struct recording *recording, struct registry *registry);
/* The time of samples that is time 0 of the run. */
uint64_t recorded_origin_ns(const struct recording *recording, const struct plan *plan);
void recorded_run_init(struct run_info *run, const struct recording *recording,
		       const struct plan *plan);
