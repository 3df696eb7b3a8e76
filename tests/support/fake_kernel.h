/* A kernel for the hardware and faults that a test cannot bring about: PMUs with few counters,
 * hybrid cores, CPUs that leave, old versions, hundreds of CPUs.
 *
 * Its clock is virtual. It moves only in fake_run() and fake_stall(), and by the cost of each
 * call, so a test gives the same result every time. Only events on whole CPUs take samples. */
#pragma once

#include "samptop/os/kernel.h"

enum fake_fault {
	FAKE_NO_FAULT,
	FAKE_COUNTS_NOTHING,
	FAKE_NEVER_INTERRUPTS,
};

/* The types of a hybrid machine's PMUs, `cpu_core` and `cpu_atom`. */
enum { FAKE_CORE_PMU = PERF_TYPE_RAW, FAKE_ATOM_PMU = 10 };

struct fake_sample {
	uint32_t pid, tid;
	uint64_t ip;
	/* Not 0 for a sample in the kernel. */
	uint64_t user_ip;
};

/* Zeroed but for `cpus`, it is a new kernel without a PMU, on which we are root. */
struct fake_machine {
	unsigned cpus;
	/* General counters. Cycles have a fixed one besides. */
	unsigned counters;
	/* The last so many CPUs are of another kind, with counters of their own. */
	unsigned atom_cpus, atom_counters;
	unsigned max_precise;
	enum fake_fault fault;
	/* 418 for Linux 4.18. */
	unsigned version;
	bool unprivileged;
	int paranoid;
	/* perf_event_open always fails with this errno. */
	int refusal;
	/* 0 for no limit. */
	unsigned file_limit;
	size_t lockable_bytes;
	/* Says who takes a sample. Without it, process FAKE_PID + CPU does, in user mode. */
	struct fake_sample (*locate)(void *context, int cpu, uint64_t time_ns);
	void *context;
};

enum { FAKE_PID = 1000 };

struct fake_stats {
	unsigned open_fds, wake_ups, switches, period_changes;
	/* Requests that lose or falsify samples on a real kernel. */
	unsigned harmful_calls;
	/* Tracepoints closed by the thread that waits for the rings. */
	unsigned slow_closes;
	size_t locked_bytes;
	uint64_t samples;
	/* What the calls would have cost a real kernel, and the CPU time that waiting took here. */
	uint64_t calls_ns, simulation_ns;
};

struct fake;

/* With /proc and /sys in a scratch folder. Every CPU is busy, and only timers count. */
struct fake *fake_new(const struct fake_machine *machine);
void fake_free(struct fake *fake);
struct kernel *fake_kernel(struct fake *fake);
struct fake_stats fake_stats(struct fake *fake);

/* Lets time pass, and returns when the sampler's thread has done all that was due. */
void fake_run(struct fake *fake, uint64_t length_ns);
/* Lets time pass with that thread stopped. */
void fake_stall(struct fake *fake, uint64_t length_ns);

/* How often an event happens on a busy CPU. Hardware events are known by their config alone. */
void fake_set_rate(struct fake *fake, uint32_t type, uint64_t config, double per_second);
/* How often it has happened so far, on all CPUs, whether counted or not. */
double fake_happened(struct fake *fake, uint32_t type, uint64_t config);
/* In each of these, CPU -1 stands for all. */
void fake_set_busy(struct fake *fake, int cpu, bool busy);
void fake_set_online(struct fake *fake, int cpu, bool online);
/* Another program pins so many general counters; with one more, the fixed one too. */
void fake_hold_counters(struct fake *fake, int cpu, unsigned count);

/* What tasks do, as records in a CPU's rings. */
void fake_fork(struct fake *fake, int cpu, uint32_t parent, uint32_t pid, uint32_t tid);
void fake_name(struct fake *fake, int cpu, uint32_t pid, uint32_t tid, const char *name, bool exec);
void fake_map(struct fake *fake, int cpu, uint32_t pid, uint64_t start, uint64_t length,
	      const char *path);
