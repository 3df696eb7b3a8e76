/* What the fake kernel's calls and its simulation share. All of it is under `lock`. */
#pragma once

#include <pthread.h>

#include "fake_kernel.h"
#include "samptop/base/clock.h"
#include "samptop/base/vec.h"

#define FAKE_TICK_NS (4 * NS_PER_MS)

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

/* Something that happens, and how the PMU counts it. */
struct fake_source {
	uint32_t type;
	uint64_t config;
	double per_ns, happened, gain;
	/* 0 for the usual ones. */
	uint64_t counters;
	bool never_precise;
	enum fake_meaning meaning;
};

enum fake_owner { FAKE_OF_CPU, FAKE_OF_THREAD, FAKE_OF_CALLER, FAKE_OWNERS };

struct fake_event {
	struct perf_event_attr attr;
	uint64_t id;
	const struct fake_source *source;
	bool hardware, for_atom;
	enum fake_owner owner;
	uint32_t tid;
	/* With `any_cpu`, where its thread last ran. */
	struct fake_cpu *cpu;
	bool any_cpu;
	/* `parent`: the event with a descriptor that it was inherited from, or NULL. */
	struct fake_event *leader, *parent;
	/* Groups get counters in this order. */
	uint64_t turn;
	struct fake_ring *ring;
	/* `detached`: its CPU went offline. */
	bool enabled, running, detached;
	/* Its time enabled passes while its thread runs anywhere, but it wants to run only here. */
	bool time_passes, wants_to_run;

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
	uint32_t pid, tid;
	enum known_load_kind load;
	unsigned held;
	/* Whose groups did not all fit, and when those rotate. */
	bool crowded[FAKE_OWNERS];
	uint64_t rotate_ns;
	VEC(struct fake_event *) events;
	/* The events' times and counts are of `updated_ns`; nothing happens before `next_ns`. */
	uint64_t updated_ns, next_ns;
};

struct fake {
	struct kernel kernel;
	struct fake_machine machine;
	char *folder, *proc, *sys;
	pthread_mutex_t lock;

	uint64_t now_ns;
	struct fake_cpu *cpus;
	struct fake_cpu *own_cpu;
	VEC(struct fake_source *) sources;
	uint64_t last_turn;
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

struct fake_source *fake_find_source(struct fake *fake, uint32_t type, uint64_t config);
/* Where a thread runs, or NULL. */
struct fake_cpu *fake_cpu_of(const struct fake *fake, enum fake_owner owner, uint32_t tid);
double fake_step_ns(enum known_load_kind kind);
/* Takes an event from its CPU. Its siblings go on alone. */
void fake_unlink(struct fake_event *event);
/* Moves the clock, and writes the samples that fall due. */
void fake_advance(struct fake *fake, uint64_t until_ns);
/* Any change to a CPU or its events goes between these two. */
void fake_update_counts(struct fake_cpu *cpu, uint64_t time_ns);
void fake_schedule(struct fake *fake, struct fake_cpu *cpu);
/* The same for all CPUs. Events of any CPU then follow their threads. */
void fake_update_all(struct fake *fake);
void fake_schedule_all(struct fake *fake);
