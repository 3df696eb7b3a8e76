/* What the fake kernel's calls and its simulation share. All of it is under `lock`. */
#pragma once

#include <pthread.h>

#include "fake_kernel.h"
#include "samptop/base/vec.h"

/* Descriptors from here on are the fake's; lower ones are real. */
enum { FAKE_FIRST_FD = 1 << 24 };

struct fake_ring {
	/* NULL once it is unmapped. */
	struct perf_event_mmap_page *page;
	char *data;
	size_t size, watermark;
	uint64_t woken_at, unreported_losses;
	bool wakes;
};

struct fake_event {
	struct perf_event_attr attr;
	uint64_t id;
	struct fake_cpu *cpu;
	bool whole_cpu;
	struct fake_event *leader;
	struct fake_ring *ring;
	/* `detached`: its CPU went offline. */
	bool enabled, running, detached;

	uint64_t enabled_ns, running_ns, lost;
	/* Events per nanosecond while it runs, those counted, and those until the next sample. */
	double rate, count, left;
	/* Its samples in the current tick, and the end of its throttle or 0. */
	uint64_t tick, throttled_until_ns;
	unsigned tick_samples;
};

struct fake_cpu {
	int number;
	bool online, busy;
	unsigned held;
	VEC(struct fake_event *) events;
	/* The events' times and counts are of `updated_ns`; nothing happens before `next_ns`. */
	uint64_t updated_ns, next_ns;
};

struct fake_rate {
	uint32_t type;
	uint64_t config;
	double per_ns, happened;
};

struct fake {
	struct kernel kernel;
	struct fake_machine machine;
	char *folder, *proc, *sys;
	pthread_mutex_t lock;

	uint64_t now_ns;
	struct fake_cpu *cpus;
	VEC(struct fake_rate) rates;
	/* By descriptor; NULL once closed. */
	VEC(struct fake_event *) events;
	VEC(struct fake_ring *) rings;
	struct fake_stats stats;

	/* Time stops at `run_until_ns`, where the waiting thread parks until `resume_fd` is
	 * written. */
	uint64_t run_until_ns;
	pthread_t waiter;
	bool parked;
	pthread_cond_t has_parked;
	int resume_fd;
};

extern const struct kernel_ops fake_ops;

bool fake_is_hardware(const struct perf_event_attr *attr);
bool fake_is_atom(const struct fake *fake, const struct fake_cpu *cpu);
/* Whether a group, with `more` if that is not NULL, fits the counters that are not held. */
bool fake_fits(const struct fake *fake, const struct fake_event *leader,
	       const struct fake_event *more, unsigned held);
/* Moves the clock, and writes the samples that fall due. */
void fake_advance(struct fake *fake, uint64_t until_ns);
/* Any change to a CPU or its events goes between these two. */
void fake_update_counts(struct fake_cpu *cpu, uint64_t time_ns);
void fake_schedule(struct fake *fake, struct fake_cpu *cpu);
