#include "host_times.h"

#include <sys/param.h>

#include "samptop/base/clock.h"

/* One kind of time of one channel. */
struct channel_time {
	/* What the stats said after the last stretch. */
	double counted;
	/* The current host's time, and the stretches that it is from. Those may overlap. */
	double seconds;
	VEC(struct span) stretches;
	double shortest;
};

struct host_times {
	size_t channel_count;
	/* [channel][which] */
	struct channel_time *channels;
	/* Whatever was collected. */
	struct channel_time any;
	double all_ns;
	uint32_t ended_hosts;
	/* [host][channel][which] */
	VEC(double) seconds;
};

struct host_times *host_times_new(size_t channel_count)
{
	struct host_times *times = mem_new(1, sizeof *times);

	times->channel_count = channel_count;
	times->channels = mem_new(channel_count * WATCHED_TIME_COUNT, sizeof *times->channels);
	return times;
}

void host_times_free(struct host_times *times)
{
	if (!times)
		return;
	for (size_t i = 0; i < times->channel_count * WATCHED_TIME_COUNT; i++)
		vec_deinit(&times->channels[i].stretches);
	vec_deinit(&times->any.stretches);
	free(times->channels);
	vec_deinit(&times->seconds);
	free(times);
}

static void add_time(struct channel_time *time, double counted, struct span stretch)
{
	if (counted == time->counted)
		return;
	time->seconds += counted - time->counted;
	time->counted = counted;
	vec_push(&time->stretches, stretch);
}

void host_times_add(struct host_times *times, const struct span_stats *stats, struct span stretch)
{
	add_time(&times->any, times->any.counted + (double)span_length(stretch) / NS_PER_S,
		 stretch);
	for (size_t i = 0; i < times->channel_count; i++) {
		struct channel_time *time = &times->channels[i * WATCHED_TIME_COUNT];

		add_time(&time[WATCHED_ALL], stats->channels[i].seconds, stretch);
		add_time(&time[WATCHED_WITH_STACKS], stats->channels[i].stack_seconds, stretch);
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

/* Ends the current host's time, and returns it less what overlaps. */
static double take_time(struct channel_time *time)
{
	struct span rest = SPAN_ALL;
	double all_ns = 0, distinct_ns = 0;

	if (!time->stretches.count)
		return 0;
	qsort(time->stretches.items, time->stretches.count, sizeof(struct span), compare_starts);
	vec_each (stretch, &time->stretches) {
		all_ns += (double)span_length(*stretch);
		distinct_ns += (double)span_length(span_common(*stretch, rest));
		rest.from_ns = MAX(rest.from_ns, stretch->to_ns);
	}
	double seconds = time->seconds * distinct_ns / all_ns;

	time->seconds = 0;
	time->stretches.count = 0;
	return seconds;
}

void host_times_end_host(struct host_times *times)
{
	for (size_t i = 0; i < times->channel_count * WATCHED_TIME_COUNT; i++) {
		struct channel_time *time = &times->channels[i];
		double seconds = take_time(time);

		vec_push(&times->seconds, seconds);
		if (seconds > 0 && (time->shortest == 0 || seconds < time->shortest))
			time->shortest = seconds;
	}
	times->all_ns += take_time(&times->any) * NS_PER_S;
	times->ended_hosts++;
}

double host_times_all_ns(const struct host_times *times)
{
	return times->all_ns;
}

double host_times_shortest(const struct host_times *times, size_t channel, enum watched_time which)
{
	return times->channels[channel * WATCHED_TIME_COUNT + which].shortest;
}

struct tally rate_read(const struct rate *rate, const struct host_times *times, size_t channel,
		       enum watched_time which)
{
	size_t index = (rate->last_host * times->channel_count + channel) * WATCHED_TIME_COUNT;
	double seconds = times->seconds.items[index + which];
	struct tally sum = rate->per_second[which], last = rate->last;

	if (seconds > 0) {
		/* Variances go with the square. */
		last.counting /= seconds;
		last.scaling /= seconds;
		tally_add(&sum, &last, 1 / seconds);
	}
	return sum;
}

void rate_add(struct rate *rate, const struct host_times *times, size_t channel,
	      const struct tally *tally)
{
	if (rate->last_host != times->ended_hosts) {
		struct rate next = { .last_host = times->ended_hosts };

		rate_merge(&next, times, channel, rate);
		*rate = next;
	}
	tally_add(&rate->last, tally, 1);
}

void rate_merge(struct rate *rate, const struct host_times *times, size_t channel,
		const struct rate *more)
{
	for (enum watched_time which = 0; which < WATCHED_TIME_COUNT; which++) {
		struct tally tally = rate_read(more, times, channel, which);

		tally_add(&rate->per_second[which], &tally, 1);
	}
}
