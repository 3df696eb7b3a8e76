/* A kernel for the hardware and faults that a test cannot bring about: PMUs with few counters,
 * hybrid cores, CPUs that leave, old versions, hundreds of CPUs.
 *
 * Its clock is virtual. It moves only in fake_run() and fake_stall(), and by the cost of each
 * call, so a test gives the same result every time.
 *
 * Groups that want more counters than there are rotate every 4 ms, those of a CPU before those of
 * a thread. The calling thread (pid 0) is always running, beside whatever else is on its CPU. */
#pragma once

#include "samptop/os/kernel.h"

enum fake_fault {
	FAKE_NO_FAULT,
	FAKE_COUNTS_NOTHING,
	FAKE_NEVER_INTERRUPTS,
};

enum fake_vendor {
	/* x86, with a fixed counter for cycles alone. */
	FAKE_PLAIN,
	/* Instructions have a fixed counter too, and ref-cycles can use only theirs. */
	FAKE_INTEL,
	/* No fixed counters. Precise cycles go to IBS, and nothing else is precise. */
	FAKE_AMD,
	/* A fixed counter for cycles. Any precise level is accepted, and does nothing. */
	FAKE_ARM,
};

/* The types of the PMUs: `cpu` or `cpu_core`; Arm's big cores; `cpu_atom` or Arm's little cores. */
enum { FAKE_CORE_PMU = PERF_TYPE_RAW, FAKE_ARM_PMU = 8, FAKE_ATOM_PMU = 10 };

/* In a mask of counters, whose low bits are the general ones. As Intel numbers them. */
#define FAKE_FIXED(number) (UINT64_C(1) << (32 + (number)))

/* Which of a known load's counts an event follows. */
enum fake_meaning {
	FAKE_UNRELATED, /* a hardware event then comes once a step */
	FAKE_CYCLES,
	FAKE_INSTRUCTIONS,
	FAKE_BRANCHES,
	FAKE_BRANCH_MISSES,
	FAKE_CACHE_MISSES,
	FAKE_TLB_MISSES,
	FAKE_PAGE_FAULTS,
	/* Issue slots, and those of them that no instruction used. */
	FAKE_SLOTS,
	FAKE_STALLED_SLOTS,
};

struct fake_sample {
	uint32_t pid, tid;
	uint64_t ip;
	/* Not 0 for a sample in the kernel. */
	uint64_t user_ip;
};

/* Zeroed but for `cpus`, it is a new kernel without a PMU, on which we are root. */
struct fake_machine {
	unsigned cpus;
	enum fake_vendor vendor;
	/* General counters. */
	unsigned counters;
	/* The last so many CPUs are of another kind, with counters of their own. */
	unsigned atom_cpus, atom_counters;
	/* Issue slots in a cycle. */
	unsigned slots;
	/* The NMI watchdog pins cycles on each CPU. */
	bool watchdog;
	/* A generic event cannot name its PMU in the top of its config, as on Arm before 6.6. */
	bool no_extended_type;
	unsigned max_precise;
	/* How far past their place the samples of hardware events land, unless they are precise. */
	unsigned skid_bytes;
	/* Where the calling thread starts, and whether a cpuset keeps it there. */
	int own_cpu;
	bool confined;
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
	/* Says who takes a sample. Without it, the CPU's thread does, in user mode. */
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
	/* Precise events that AMD's driver passed on to IBS, whether they opened or not. */
	unsigned ibs_requests;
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

/* Where the calling thread runs now. */
int fake_own_cpu(struct fake *fake);

/* Lets time pass, and returns when the sampler's thread has done all that was due. */
void fake_run(struct fake *fake, uint64_t length_ns);
/* Lets time pass with that thread stopped. */
void fake_stall(struct fake *fake, uint64_t length_ns);

/* How often an event happens on a busy CPU. Hardware events are known by their config alone. */
void fake_set_rate(struct fake *fake, uint32_t type, uint64_t config, double per_second);
/* How often it has happened so far, on all CPUs, whether counted or not. */
double fake_happened(struct fake *fake, uint32_t type, uint64_t config);
/* Its counters count so many for each that happens: 0 if a hypervisor filters it. */
void fake_set_gain(struct fake *fake, uint32_t type, uint64_t config, double gain);
/* It can use only the counters of this mask. */
void fake_limit_counters(struct fake *fake, uint32_t type, uint64_t config, uint64_t counters);
/* At any precise level it gives EINVAL, as an event without PEBS does. */
void fake_forbid_precise(struct fake *fake, uint32_t type, uint64_t config);
/* Generic events have their meaning from the start. */
void fake_set_meaning(struct fake *fake, uint32_t type, uint64_t config, enum fake_meaning meaning);
/* The CPU runs this load from now on, or with LOAD_KIND_COUNT goes back to the rates. Returns how
 * long a step takes. The operation run_load does the same on the calling thread's CPU. */
double fake_set_load(struct fake *fake, int cpu, enum known_load_kind kind);

/* In each of these, CPU -1 stands for all. */
void fake_set_busy(struct fake *fake, int cpu, bool busy);
void fake_set_online(struct fake *fake, int cpu, bool online);
/* Another program pins so many general counters; with one more, the fixed one too. */
void fake_hold_counters(struct fake *fake, int cpu, unsigned count);

/* Puts a process with one thread in /proc, for a sampler without root to find. */
void fake_add_process(struct fake *fake, uint32_t pid);
/* The CPU runs this thread from now on, and the thread leaves any other, which then runs none.
 * At first each runs process FAKE_PID + CPU. */
void fake_switch(struct fake *fake, int cpu, uint32_t pid, uint32_t tid);

/* What tasks do, as records in a CPU's rings. A child inherits events, each with a whole period
 * to go; at its exit their counts go to the events that they came from. */
void fake_exit(struct fake *fake, int cpu, uint32_t pid, uint32_t tid);
void fake_fork(struct fake *fake, int cpu, uint32_t parent, uint32_t pid, uint32_t tid);
void fake_name(struct fake *fake, int cpu, uint32_t pid, uint32_t tid, const char *name, bool exec);
void fake_map(struct fake *fake, int cpu, uint32_t pid, uint64_t start, uint64_t length,
	      const char *path);
