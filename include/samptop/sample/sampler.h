/* The sampler: packs events into sets, rotates them, calibrates SAVs and drains the rings into
 * the queue, on a thread of its own that never waits for another. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/model/plan.h"
#include "samptop/model/record_queue.h"
#include "samptop/model/target.h"
#include "samptop/os/cpuset.h"
#include "samptop/os/kernel.h"
#include "samptop/os/rights.h"

/* What it points to must outlive the sampler. */
struct sampler_options {
	struct kernel *kernel;
	struct rights rights;
	/* NULL: every CPU that is or comes online. */
	const struct cpuset *cpus;
	/* Needed only without the right to whole CPUs. */
	const struct target *target;
	double hz;         /* -F; 0 for the default */
	unsigned counters; /* --counters; 0 for as many as fit */
	/* At most a second; 0 for that. The first few are shorter, so that a screen fills at once.
	 */
	uint64_t interval_ns;
	uint64_t seed;
};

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

/* How many general counters a set can really use now; 0 without a PMU. */
unsigned sampler_count_counters(struct kernel *kernel, const struct rights *rights);
