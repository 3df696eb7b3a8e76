/* An interval: a second or less of samples, added up. The unit of history and of a result.
 *
 * The resolver fills in the names and cells, and the sampler the rest. From then on it is
 * immutable. Estimates and ratios are derived from it at query time. */
#pragma once

#include "samptop/model/late_names.h"
#include "samptop/model/names.h"
#include "samptop/model/plan.h"

enum { INTERVAL_MAX_CPUS = 8192 };
/* That of a cell whose thread was on none, or on any. */
enum { CPU_NONE = INTERVAL_MAX_CPUS - 1 };

/* The samples that agree in everything. Numbers point into the interval's names and plan. */
struct cell {
	uint32_t task;
	uint32_t location;
	/* For a kernel location, the user location that entered the kernel; else 0. */
	uint32_t caller;
	/* Kernel and user frames joined, ending in the location's function; 0 without stacks. */
	uint32_t stack;
	/* Why the samples came about, where the event has more to tell than a place; else 0. */
	uint32_t detail;
	uint16_t cpu; /* the kernel's number for it */
	uint16_t lane;
	uint32_t samples;
	/* More events, which its task ended before it had a sample for; see lane_stats. */
	uint32_t unfinished;
	/* What the samples stand for in all, where they differ in that: nanoseconds waited, or a
	 * sum of varying periods. 0 where each stands for its lane's SAV. Read it with
	 * cell_events(). */
	uint64_t weight;
	/* The standard deviation of what each of them stands for. With the weight it gives the sum
	 * of their squares, on which the bounds rest. */
	uint32_t deviation;
	/* One more than its index among the interval's accounts; 0 if its samples stand alone. A
	 * cell that has an account and no samples stands for what no sample can place. */
	uint32_t account;
};

/* Whose total an account holds, from the widest on. These values are saved in results. */
enum account_scope {
	/* None is known. */
	ACCOUNT_OPEN,
	/* Processes that have ended. */
	ACCOUNT_CHILDREN,
	/* One process, less the threads that have accounts of their own. */
	ACCOUNT_PROCESS,
	ACCOUNT_THREAD,
	ACCOUNT_SCOPE_COUNT,
};

/* The kernel's total of one event for some tasks, which their samples divide. */
struct account {
	/* The events of its cells, losses allowed for. */
	uint64_t sampled;
	/* The total: the part that goes to the samples, and the rest. */
	uint64_t placed, not_sampled;
	/* The total's standard deviation. If it is open, or holds nothing: how much more there may
	 * be, in the second case of what another account of its scope could not place. */
	uint64_t doubt;
	/* The same for how much went to the interval before or after in its place. That counts only
	 * at the ends of a window. */
	uint64_t start_doubt, end_doubt;
	uint16_t scope;
	/* Its cells count cycles, and all but `sampled` are nanoseconds. */
	uint16_t converts;
};

/* One lane's samples on a CPU where some were lost or throttled. */
struct cpu_loss {
	uint16_t cpu, lane;
	uint64_t taken, missed;
};

/* One lane over all CPUs. Counts cover every task, whether selected or not. */
struct lane_stats {
	uint64_t sav;
	uint64_t taken;     /* samples that reached the resolver */
	uint64_t lost;      /* samples that found a ring or the queue full */
	uint64_t throttled; /* samples that the kernel held back, estimated */
	/* The events that its counters counted, those of idle CPUs too, where they were read: never
	 * for a timer, and without whole CPUs only for the sets of a PMU. They are read after the
	 * interval's end, so some belong to the next. A throttled counter stands still. */
	bool has_count;
	uint64_t counted;
	/* Without whole CPUs each task has periods of its own. These are the hardware events of
	 * those that tasks left unfinished by ending. Not saved. */
	uint64_t unfinished;
};

struct interval {
	atomic_uint refs; /* must come first */
	/* Since the run began. A run's intervals follow each other without overlap. */
	uint64_t start_ns, end_ns;
	/* In a timeline of several runs, the index of its own, and a number for its host; else 0.
	 * Not saved. */
	uint32_t run, host;
	struct plan *plan;
	struct names *names;

	struct lane_stats *lanes; /* one per lane of the plan */
	unsigned cpu_count;
	uint16_t *cpus; /* the CPUs watched, ascending */
	/* How long each set had the counters: [cpu_count][plan->set_count]. A CPU's sets add up
	 * to at most the interval's length. Lanes that never rotate ran for all of it. */
	uint64_t *running_ns;

	/* CPU time of all tasks that could be sampled, selected or not, by the timer. `outside_ns`
	 * is that of tasks beyond our pid namespace, and is in neither of the others. */
	uint64_t user_ns, kernel_ns, outside_ns;
	/* The threads that left periods unfinished, until those are placed. Not saved. */
	VEC(uint32_t) ended_tids;
	/* CPU time that samptop itself took. */
	uint64_t own_ns;
	/* Of all the machine's CPUs, by the kernel's ticks: the time for which they had work, and a
	 * hypervisor ran something else; and that for which they ran. Both 0 if unknown. */
	uint64_t stolen_ns, unstolen_ns;
	/* Sorted. They are for the whole run so far: history and results apply them. */
	struct late_names late_names;

	VEC(struct account) accounts;
	/* By CPU, then lane. If there are none, nothing says where the lanes' losses were. */
	VEC(struct cpu_loss) losses;

	/* Of the selected tasks, in no order. Only an imported run has idle time, as pid 0. */
	struct cell *cells;
	size_t cell_count;
};

/* Zeroed, with the arrays for `plan` and `cpu_count` CPUs, and a reference to the plan. */
struct interval *interval_new(struct plan *plan, unsigned cpu_count);
/* A copy with a reference count of its own, which has all but the cells. */
struct interval *interval_copy_without_cells(const struct interval *interval);
struct interval *interval_ref(struct interval *interval);
/* The last reference frees the cells, and drops the references to plan and names. */
void interval_unref(struct interval *interval);

/* `cpu_index` points into `cpus`. */
static inline uint64_t *interval_running(const struct interval *interval, unsigned cpu_index,
					 unsigned set)
{
	return &interval->running_ns[(size_t)cpu_index * interval->plan->set_count + set];
}

/* The events that a cell's samples stand for, before any scaling. */
static inline uint64_t cell_events(const struct interval *interval, const struct cell *cell)
{
	return cell->weight ? cell->weight : cell->samples * interval->lanes[cell->lane].sav;
}

/* For a cell that has one. */
static inline const struct account *cell_account(const struct interval *interval,
						 const struct cell *cell)
{
	return &interval->accounts.items[cell->account - 1];
}

/* Whether a lane's event waits for its turn. The reference is in every set. */
static inline bool lane_takes_turns(struct lane lane)
{
	return lane.set != SET_ALWAYS && lane.event != PLAN_REFERENCE;
}

/* The share of a CPU's time for which a lane's event ran, in any set. */
double interval_coverage(const struct interval *interval, uint16_t cpu, unsigned lane);

/* The samples that were taken stand in for no more than this many times as many. */
enum { MOST_LOSS_FACTOR = 4 };

/* By how much the losses on a cell's CPU raise its events. */
double interval_loss_factor(const struct interval *interval, const struct cell *cell);

/* CPU time of the selected tasks: their totals, or else the events of their timer samples. Under a
 * plan without a timer, those of the reference. */
uint64_t interval_selected_ns(const struct interval *interval);
/* Samples lost, over all lanes. */
uint64_t interval_lost(const struct interval *interval);
