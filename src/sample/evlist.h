/* An evlist: opens and closes the rings and events that carry out one plan on its CPUs. Whatever
 * cannot be changed in open events is changed by opening a second evlist beside the first. */
#pragma once

#include "planner.h"
#include "ring.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/model/stack_sizes.h"

/* Longer than the kernel makes a group wait when it shares the counters with others. */
#define STARVATION_NS (30 * NS_PER_MS)

/* Lanes that the kernel turns on and off together. The first groups are the plan's sets. */
struct perf_group {
	unsigned first_lane, lane_count;
};

/* The events that watch a whole CPU, or one thread and its descendants while on that CPU. */
struct attachment {
	pid_t tid;       /* -1 for the whole CPU */
	int tracking_fd; /* -1 for the whole CPU, whose ring's owner tracks the tasks */
	struct attached_event {
		int fd; /* -1 where the lane's set is for another kind of core */
		/* At the last reading. */
		uint64_t counted, lost;
	} * lanes;
};

/* The running times of one group on one CPU. */
struct group_clock {
	bool on;
	/* By our clock: when it last went on and off, its time on up to then, and how much of that
	 * has gone into intervals. */
	uint64_t on_ns, off_ns, total_ns, accounted_ns;
	/* At the last reading: the kernel's times and ours. */
	uint64_t enabled_ns, running_ns, read_total_ns;
	/* The share of its time on for which it really had the counters. */
	double share;
	/* For how long it has had the counters in this interval, by the kernel. */
	uint64_t ran_ns;
	/* For how long it has had tasks to watch without running at all. */
	uint64_t starved_ns;
};

/* The period, samples and losses of one lane on one CPU. */
struct lane_state {
	uint64_t period;
	/* Samples before `changed_ns` stand for `old_period` events, summed in `credit`. */
	uint64_t old_period, changed_ns, credit;
	/* Samples in this interval; of them, those of the idle task, and those that found the queue
	 * full. */
	uint64_t seen, idle, refused;
	/* Samples of late, the older ones counting less. */
	double recent;
	/* The last sample, the usual time between two, and since when it is throttled, or 0. */
	uint64_t last_ns, gap_ns, throttled_ns;
	/* Events whose samples were lost or throttled, and that no interval holds yet. */
	double lost_events, throttled_events;
	/* Those of both kinds that went into the last interval. */
	double missed_events;

	/* Events since it was opened: by its counters, and by its samples. */
	uint64_t counted, sampled;
	/* Those counted that are known to have no sample, and those sampled that were not counted.
	 */
	uint64_t explained, surplus;
	/* What it had counted at the last interval; and counted and sampled up to the last audit.
	 */
	uint64_t counted_at_interval, counted_at_audit, sampled_at_audit;
};

/* What the kernel's id of an event stands for. */
struct lane_id {
	uint64_t id;
	uint32_t lane, group;
};

struct evlist_cpu {
	int number;
	/* One without sets if the CPU is not sampled. */
	const struct core_sets *kind;
	struct ring ring;
	VEC(struct attachment) attachments;
	struct group_clock *clocks; /* per group */
	struct lane_state *lanes;   /* per lane */

	/* The sets in this round's order, the place in it, and the set that is on. */
	uint8_t order[PLAN_MAX_SETS];
	unsigned turn, set;

	/* The ring may have dropped records since the last reading. */
	bool overflowed;
	/* When it last filled up, and when we found it so. */
	uint64_t full_ns, found_full_ns;
	uint64_t tracking_lost;
	/* For how many more audits its losses are only guessed. */
	unsigned rough_audits;
	/* The ring can no longer be waited for. */
	bool hung_up;
};

struct evlist {
	const struct perf_api *perf;

	struct placement placement;
	struct plan *plan;
	/* How much of the user stack a sample copies. Without stacks, 0 unless a runtime needs it.
	 */
	uint32_t stack_bytes;
	VEC(struct perf_group) groups;
	/* The sampled CPUs come first. The others only report their tasks, which may move. */
	VEC(struct evlist_cpu) cpus;
	unsigned sampled_count;
	/* Of struct lane_id. */
	struct keyset ids;
	size_t fd_count;
	/* Just after the counters were read for the last audit. */
	uint64_t audit_ns;
	/* A CPU went offline, which ends its events for good. */
	bool broken;
};

/* Opens the rings, and takes the placement's reference to its plan even if that fails. */
struct evlist *evlist_new(const struct placement *placement, const struct perf_api *perf,
			  uint32_t stack_bytes, struct error *err);
void evlist_free(struct evlist *evlist);

/* Sees to it that the plan has a note that contains `topic`, or with NULL that it has none. Plans
 * are immutable, so a change makes a new one with the same lanes. Returns whether it did. */
bool evlist_set_note(struct evlist *evlist, const char *topic, const char *note);

/* Sets the periods, a SAV per event, with which events are opened from now on. */
void evlist_preset_periods(struct evlist *evlist, const uint64_t *savs);
/* Opens the events on every CPU, for one thread or with -1 for all. They follow their groups on
 * and off. False with errno set, and then nothing is left open. */
bool evlist_attach(struct evlist *evlist, pid_t tid, struct error *err);
/* Closes the events of the threads that are gone with all their descendants. */
void evlist_release_dead(struct evlist *evlist);

/* Whether a CPU has a group's events: it is sampled, and of the kind that the set is for. */
bool evlist_has_group(const struct evlist *evlist, const struct evlist_cpu *cpu, unsigned group);

/* Whether samples are large, and costly to unwind. */
static inline bool evlist_copies_much(const struct evlist *evlist)
{
	return evlist->plan->stacks == STACKS_DWARF || evlist->stack_bytes > STACK_COPY_SMALL;
}

static inline const struct event *evlist_event(const struct evlist *evlist, unsigned lane)
{
	return &evlist->plan->events.items[evlist->plan->lanes.items[lane].event];
}
