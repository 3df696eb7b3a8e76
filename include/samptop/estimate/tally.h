/* A tally: samples added up, with what they stand for and how sure that is. */
#pragma once

#include <stdbool.h>

/* All of it adds up, over samples, functions, threads and time. */
struct tally {
	double samples;
	double events; /* what the samples stand for, before any scaling */
	double estimate;
	/* Variances of the estimate. The first comes from taking only some events as samples. The
	 * second comes from watching only some of the time, so events of one set have it in common.
	 */
	double counting, scaling;
	/* The part of the estimate that stands in for lost and throttled samples. */
	double guessed;
	/* The part that is from the kernel's totals and has no samples. And how much more may
	 * belong here, of what no sample could place. */
	float not_sampled, may_lack;
};

/* Whether samples, totals or losses tell of any events. */
static inline bool tally_is_seen(struct tally tally)
{
	return tally.samples > 0 || tally.not_sampled > 0 || tally.may_lack > 0;
}

static inline void tally_add(struct tally *sum, const struct tally *more, double factor)
{
	sum->samples += more->samples * factor;
	sum->events += more->events * factor;
	sum->estimate += more->estimate * factor;
	sum->counting += more->counting * factor;
	sum->scaling += more->scaling * factor;
	sum->guessed += more->guessed * factor;
	sum->not_sampled += more->not_sampled * (float)factor;
	sum->may_lack += more->may_lack * (float)factor;
}
