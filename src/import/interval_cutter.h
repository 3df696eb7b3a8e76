/* Cuts a recording's samples, which come in the order of time, into intervals for the resolver. */
#pragma once

#include "recording.h"
#include "samptop/resolve/resolver.h"

/* No sample stands for more, so that sums do not overflow. */
#define MAX_SAMPLE_WEIGHT (UINT64_C(1) << 45)

/* What one lane has had in the interval under way. */
struct lane_sums {
	double events, throttled_events;
	/* The mean period of the latest interval with samples. */
	uint64_t sav;
	/* Its samples read counters, and so make up for those that were lost. */
	bool reads_counters;
};

struct interval_cutter {
	const struct recording *recording;
	struct resolver *resolver;
	uint64_t origin_ns;
	VEC(uint16_t) cpus;

	struct interval *interval;
	struct lane_sums sums[PLAN_MAX_EVENTS];
	uint64_t samples;
	/* From a ring that all events share. Kept until an interval has samples. */
	uint64_t lost;
	/* The latest time so far, since the origin; and the samples so far. */
	uint64_t now_ns, all_samples;
};

/* Begins the first interval. */
void interval_cutter_init(struct interval_cutter *cutter, const struct recording *recording,
			  struct plan *plan, struct resolver *resolver);
/* Ends the last one. */
void interval_cutter_finish(struct interval_cutter *cutter);

/* Before each sample record: ends the intervals that are over by its time. */
void interval_cutter_advance(struct interval_cutter *cutter, uint64_t time_ns);
/* Counts the sample, and hands it to the resolver. */
void interval_cutter_take(struct interval_cutter *cutter, const struct record_sample *sample);
