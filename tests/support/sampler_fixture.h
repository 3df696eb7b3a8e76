/* Runs the sampler on the fake kernel, and keeps what comes out of the queue.
 *
 * Every interval is checked against what the sampler guarantees as it arrives. */
#pragma once

#include "fake_kernel.h"
#include "samptop/model/interval.h"
#include "samptop/sample/sampler.h"

struct sampler_fixture {
	struct fake *fake;
	/* A test may change these until it starts the sampler. */
	struct sampler_options options;
	size_t queue_bytes;

	struct record_queue *queue;
	struct sampler *sampler;
	struct error err;
	VEC(struct interval *) intervals;
	/* Records by type, and samples by CPU. */
	uint64_t records[RECORD_RESCAN + 1], cpu_samples[256];
	/* Sees every record, if it is set, until the fixture is freed: declare the context first.
	 */
	void (*observe)(void *context, const struct record *record);
	void *context;

	struct interval *open;
	uint64_t lane_samples[PLAN_MAX_LANES];
};

/* `cycles` come at 2 GHz, and `instructions` at half of that. */
struct sampler_fixture *sampler_fixture_new(const struct fake_machine *machine);
/* Also checks that nothing is left open, and that the kernel got no harmful call. */
void sampler_fixture_free(struct sampler_fixture **variable);
/* Declares a fixture for one scope, from the fields of a fake_machine. */
#define SAMPLER_FIXTURE(name, ...)                                                                 \
	AUTO(sampler_fixture_free)                                                                 \
	struct sampler_fixture *name = sampler_fixture_new(&(struct fake_machine){ __VA_ARGS__ })

/* A request for events such as "cycles,instructions:sa=1009,r1:p,page-faults,tp:7". The first is
 * the reference; beside `cycles`, the timer is added. */
struct plan *sampler_fixture_request(const struct sampler_fixture *fixture, const char *events);
void sampler_fixture_add_ratio(struct plan *request, const char *name, const char *events);
/* False, with `err` set, if the sampler refuses. */
bool sampler_fixture_try(struct sampler_fixture *fixture, struct plan *request);
void sampler_fixture_start(struct sampler_fixture *fixture, const char *events);
void sampler_fixture_run(struct sampler_fixture *fixture, double seconds);
void sampler_fixture_stop(struct sampler_fixture *fixture);

const struct interval *sampler_fixture_last(const struct sampler_fixture *fixture);
/* The notes of the last interval's plan, a line each. */
char *sampler_fixture_notes(const struct sampler_fixture *fixture);

/* One event, over the intervals that begin at or after some time. */
struct event_totals {
	double samples, lost, throttled;
	/* Samples of all three kinds times the SAV; and that scaled to the whole time. */
	double events, estimate;
	/* The share of the CPUs' time for which it was on. */
	double coverage;
	uint64_t last_sav;
	unsigned sav_changes;
};

struct event_totals sampler_fixture_totals(const struct sampler_fixture *fixture, const char *event,
					   double from_seconds);
