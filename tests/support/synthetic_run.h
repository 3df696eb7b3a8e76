/* Builds synthetic runs for tests: plans, names and intervals, which go into a history.
 *
 *	struct synthetic_run *run = synthetic_new("cpu-clock,page-faults");
 *
 *	synthetic_add(run, &(struct spot){ .function = "hash", .samples = 600 });
 *	synthetic_add(run, &(struct spot){ .function = "load", .event = "page-faults" });
 *	synthetic_tick(run);
 *	report_new(synthetic_timeline(run), ...);
 */
#pragma once

#include "samptop/base/clock.h"
#include "samptop/base/rng.h"
#include "samptop/store/history.h"

/* A test may change the plan until its first tick, and the open interval at any time. */
struct synthetic_run {
	struct history *history;
	struct plan *plan;
	struct names *names;
	/* The open interval. It begins with the SAVs of the one before: at first 1 ms for a timer,
	 * 2,000,000 for `cycles` and 1000 for the rest. Its sets share the time evenly. */
	struct interval *interval;
	/* These hold from the next interval on, or from synthetic_plan(): 2 CPUs and 1 s at first.
	 */
	unsigned cpu_count;
	uint64_t length_ns;
	struct rng rng;
};

/* Some samples. What is left out has the default on its right. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that reads best
struct spot {
	const char *process;  /* "app" */
	const char *thread;   /* the process's name */
	uint32_t pid, tid;    /* 100; the pid */
	const char *cgroup;   /* none */
	const char *module;   /* "app", or "[kernel]" with `kernel` */
	const char *function; /* "main" */
	bool kernel;
	const char *caller; /* the function of "app" that entered the kernel; none */
	const char *stack;  /* the callers, outermost first, as "main;run"; "" for a root; none */
	const char *file;   /* no line was asked for */
	uint32_t line;      /* also serves as the offset */
	const char *event;  /* the reference */
	unsigned set;       /* 0; ignored for an event with one lane */
	unsigned cpu;
	uint32_t samples;    /* 1 */
	uint32_t holder_tid; /* the pid + 1 */
	uint64_t weight;     /* none */
	/* A line of `file` for each function of `stack`, where it made its call, as "12;40". Each
	 * also serves as the offset, and 0 is unknown. */
	const char *call_sites; /* all unknown */
	const char *reason;     /* no detail */
	const char *holder;     /* with `reason`, a thread of the same process; none */
	const char *advice;     /* the function has no name, and this is why; it has one */
};

/* `events` is as for synthetic_plan(). */
struct synthetic_run *synthetic_new(const char *events);
void synthetic_free(struct synthetic_run *run);
struct timeline *synthetic_timeline(struct synthetic_run *run);

/* Starts the open interval afresh under a new plan. In "cycles,cpu-clock|a,b|a,c" the first event
 * is the reference, the others before the first bar are always on, and each bar begins a set. */
void synthetic_plan(struct synthetic_run *run, const char *events);
void synthetic_ratio(struct synthetic_run *run, const char *name, const char *formula,
		     double warn_above);
/* Names start afresh. For an open interval without samples. */
void synthetic_fresh_names(struct synthetic_run *run);
/* An event's figures in the open interval, in `set` if it has several lanes. */
struct lane_stats *synthetic_lane(struct synthetic_run *run, const char *event, unsigned set);

void synthetic_add(struct synthetic_run *run, const struct spot *spot);
/* Says that a location is in inlined code. `calls` go from the outermost in, as "parse:10;next:20":
 * each with the line of its call, in a.c. */
void synthetic_inline(struct names *names, uint32_t location, const char *calls);
/* Adds about `cells` random cells to the open interval, from 16 threads, `functions` functions
 * and all lanes, with lines, and with stacks if the plan has them. A few functions are hot. */
void synthetic_scatter(struct synthetic_run *run, unsigned cells, unsigned functions);
/* Closes the open interval, appends it to the history and opens the next. */
void synthetic_tick(struct synthetic_run *run);
/* The same, but hands the interval to the caller instead of the history. */
struct interval *synthetic_take(struct synthetic_run *run);
