/* A rig: the rings and events that carry out one plan on one set of CPUs. Whatever cannot be
 * changed in open events is changed by building a second rig beside the first. */
#pragma once

#include "closer.h"
#include "planner.h"
#include "ring.h"
#include "samptop/base/keyset.h"

/* Lanes that the kernel turns on and off together. The first groups are the plan's sets. */
struct group {
	unsigned first_lane, lane_count;
};

/* The events that watch a whole CPU, or one thread and its offspring while on that CPU. */
struct site {
	pid_t tid;      /* -1 for the whole CPU */
	int watcher_fd; /* -1 for the whole CPU, whose ring's owner is the watcher */
	struct site_lane {
		int fd; /* -1 where the lane's set is for another kind of core */
		uint64_t lost;
	} * lanes;
};

/* One group on one CPU. */
struct duty {
	bool on;
	/* By our clock: when it last went on and off, its time on up to then, and how much of that
	 * has gone into intervals. */
	uint64_t on_ns, off_ns, total_ns, charged_ns;
	/* At the last reading: the kernel's times and ours. */
	uint64_t enabled_ns, running_ns, read_total_ns;
	/* The share of its time on for which it really had the counters. */
	double share;
	/* For how long it has been on without running at all. */
	uint64_t starved_ns;
};

/* One lane on one CPU. */
struct tally {
	uint64_t period;
	/* Samples older than `retuned_ns` stand for `old_period` events, which add up in `credit`.
	 */
	uint64_t old_period, retuned_ns, credit;
	/* Samples in this interval, and how many of them were of the idle task. */
	uint64_t seen, idle;
	/* Samples of late, the older ones counting less. */
	double recent;
	/* The last sample, the usual time between two, and since when it is throttled, or 0. */
	uint64_t last_ns, gap_ns, throttled_ns;
	/* Events whose samples were lost or throttled, and that no interval holds yet. */
	double lost_events, throttled_events;
	/* Those of both kinds that went into the last interval. */
	double missed_events;
};

struct lane_id {
	uint64_t id;
	uint32_t lane, group;
};

struct cpu {
	int number;
	/* One without sets if the CPU is not sampled. */
	const struct core_kind *kind;
	struct ring ring;
	VEC(struct site) sites;
	struct duty *duties;   /* per group */
	struct tally *tallies; /* per lane */
	/* Of the last sample, and so most likely of the next. The kernel gives no id 0. */
	struct lane_id last_source;

	/* The sets in this round's order, the place in it, and the set that is on. */
	uint8_t order[PLAN_MAX_SETS];
	unsigned turn, set;

	/* The ring may have dropped records since the last reading. */
	bool overflowed;
	/* When it last filled up, and when we found it so. */
	uint64_t full_ns, relieved_ns;
	uint64_t watcher_lost;
	/* The ring can no longer be waited for. */
	bool hung_up;
};

struct rig {
	const struct host *host;
	struct closer *closer;
	struct layout layout;
	struct plan *plan;
	VEC(struct group) groups;
	/* The sampled CPUs come first. The others only report their tasks, which may move. */
	VEC(struct cpu) cpus;
	unsigned sampled_count;
	/* Of struct lane_id. */
	struct keyset ids;
	size_t fd_count;
	/* A CPU went offline, which ends its events for good. */
	bool broken;
};

/* Opens the rings, and takes the layout's reference to its plan even if that fails. */
struct rig *rig_new(const struct layout *layout, const struct host *host, struct closer *closer,
		    struct error *err);
void rig_free(struct rig *rig);

/* Sets the periods, a SAV per event, with which events are opened from now on. */
void rig_preset(struct rig *rig, const uint64_t *savs);
/* Opens the events on every CPU, for one thread or with -1 for all. They follow their groups on
 * and off. False with errno set, and then nothing is left open. */
bool rig_attach(struct rig *rig, pid_t tid, struct error *err);
/* Closes the events of the threads that are gone with all their offspring. */
void rig_release_dead(struct rig *rig);

bool rig_runs_on(const struct rig *rig, const struct cpu *cpu, unsigned group);
void rig_switch(struct rig *rig, struct cpu *cpu, unsigned group, bool on);
/* How long a group has been on, up to a time that is not before it last went off. */
uint64_t duty_total_ns(const struct duty *duty, uint64_t until_ns);
/* Reads a group's times and losses from the kernel. */
void rig_read(struct rig *rig, struct cpu *cpu, unsigned index);
/* Gives open events these SAVs. Only for whole CPUs: it does not reach a thread's offspring. */
void rig_retune(struct rig *rig, const uint64_t *savs);

static inline const struct event *rig_event(const struct rig *rig, unsigned lane)
{
	return &rig->plan->events.items[rig->plan->lanes.items[lane].event];
}
