/* A tally: samples added up, with what they stand for and how sure that is. */
#pragma once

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
};

static inline void tally_add(struct tally *sum, const struct tally *more, double factor)
{
	sum->samples += more->samples * factor;
	sum->events += more->events * factor;
	sum->estimate += more->estimate * factor;
	sum->counting += more->counting * factor;
	sum->scaling += more->scaling * factor;
	sum->guessed += more->guessed * factor;
}
