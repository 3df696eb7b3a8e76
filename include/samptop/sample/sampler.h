/* The sampler: packs events into sets, rotates them, calibrates SAVs and drains the rings into
 * the queue, on a thread of its own that never waits for another. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/model/plan.h"
#include "samptop/model/record_queue.h"
#include "samptop/sample/options.h"

struct sampler;

/* Opens the events of `request`, with the stacks that it asks for. Takes the reference to it. */
struct sampler *sampler_new(const struct sampler_options *options, struct plan *request,
			    struct record_queue *queue, struct error *err);
/* Sampling has begun when this returns, and time 0 of the run is then. */
void sampler_start(struct sampler *sampler);
/* Ends the current interval early and goes on under another plan; the first intervals are short
 * again. Takes the reference. On failure the old plan stays. */
bool sampler_change(struct sampler *sampler, struct plan *request, struct error *err);
/* Ends the last interval and closes the queue. */
void sampler_stop(struct sampler *sampler);
void sampler_free(struct sampler *sampler);

/* The plan that `request` would get now, with its notes and its events' problems. */
struct plan *sampler_try_plan(const struct sampler_options *options, const struct plan *request,
			      struct error *err);
/* How many general counters a set can really use now, on the kind of core that has fewest; 0
 * without a PMU. */
unsigned sampler_count_counters(struct kernel *kernel, const struct rights *rights);
