/* Trials of the counters: whether events can share them, and whether an event counts at all. The
 * kernel checks a group against an empty PMU only, so one that opens may still never run; and a
 * hypervisor may let an event open and run that it does not count. */
#pragma once

#include "perf_api.h"

/* Where trials run. A thread's events run only while it is on a CPU of their kind. */
struct trial_site {
	const struct perf_api *perf;
	/* For trials of a whole CPU, and for those of the calling thread, where -1 is any. */
	int whole_cpu, thread_cpu;
	/* The thread is bound to its CPU. If not, it may be barred from that kind of core. */
	bool pinned;
	struct cpuset affinity;
};

/* Moves the calling thread to a CPU of `pmu`, which is empty where cores don't differ. `cpu` is
 * one of them, for trials of a whole CPU; with `only_there`, for all. */
void trial_site_enter(struct trial_site *site, const struct perf_api *perf, const char *pmu,
		      int cpu, bool only_there);
void trial_site_leave(struct trial_site *site);

/* 0 if a group runs, EBUSY if others hold the counters that it needs, or why it does not open. The
 * first event leads. */
int trial_fit(const struct trial_site *site, const struct perf_event_attr *attrs, size_t count);
/* An event's count per second under a short load of every kind, which is repeated at greater
 * length before 0 is believed if `insist`. NAN if it got no counter. */
double trial_rate(const struct trial_site *site, struct perf_event_attr attr, bool insist);
/* How many general counters a set can really use now, on the kind of core that has fewest. */
unsigned trial_count_counters(const struct perf_api *perf);
