/* For how long each host was watched, where a timeline has several runs. A host's events are set
 * against its own time, in which runs that overlap count once. The hosts' rates then add up,
 * whether or not they were watched at the same time. */
#pragma once

#include "samptop/estimate/span_stats.h"
#include "samptop/estimate/tally.h"
#include "samptop/model/timeline.h"

enum watched_time { WATCHED_ALL, WATCHED_WITH_STACKS, WATCHED_TIME_COUNT };

struct host_times;

struct host_times *host_times_new(size_t channel_count);
void host_times_free(struct host_times *times);
/* The stats have gained these intervals of the current host, of one run and without a gap. */
void host_times_add(struct host_times *times, const struct span_stats *stats, struct span stretch);
void host_times_end_host(struct host_times *times);
/* The times of all hosts, added up. */
double host_times_all_ns(const struct host_times *times);
/* The time of the host that had the channel for the shortest; 0 if none had it. */
double host_times_shortest(const struct host_times *times, size_t channel, enum watched_time which);

/* A tally of one channel per second, over all hosts. Zeroed, it is empty. */
struct rate {
	/* Of the hosts before the last one that added to it. */
	struct tally per_second[WATCHED_TIME_COUNT];
	/* That one's own, whose time was not known yet. */
	struct tally last;
	uint32_t last_host;
};

/* Adds a tally of the current host. */
void rate_add(struct rate *rate, const struct host_times *times, size_t channel,
	      const struct tally *tally);
/* These are for when all hosts have ended. */
struct tally rate_read(const struct rate *rate, const struct host_times *times, size_t channel,
		       enum watched_time which);
void rate_merge(struct rate *rate, const struct host_times *times, size_t channel,
		const struct rate *more);
