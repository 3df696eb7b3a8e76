/* One thread's account of its time. The kernel's totals say how long it was blocked and queued, and
 * looks divide the blocked part among the places where they found it.
 *
 * What was handed out too early is taken back from later intervals, so that totals hold. */
#pragma once

#include "samptop/wait/look.h"

/* Where and why a thread waits, in the current names. It has no padding. */
struct wait_place {
	uint32_t task, location, stack;
	struct detail detail;
};

/* A place's part of an interval. */
struct wait_share {
	struct wait_place place;
	/* The time between looks in which the thread did not run, which is exact. */
	uint64_t still_ns;
	/* Its part of the other blocked time, which is by chance. */
	uint64_t sampled_ns;
	uint32_t still_looks, sampled_looks;
};

/* Zeroed, it has had no look. */
struct timesheet {
	/* Of the last look. `place` is that of the last one that found it blocked. */
	enum look_kind kind;
	struct wait_place place;
	bool has_place;
	struct proc_schedstat times;
	uint64_t look_ns, gap_ns;
	uint64_t looks;

	/* Time is accounted for up to here. */
	uint64_t until_ns;
	int64_t blocked_due_ns, queued_due_ns;
	/* For how long it has been runnable with no change in its times, and how much of that has
	 * been handed out as queued. */
	uint64_t unsettled_ns, advanced_ns;
	/* In this interval. */
	bool ran, never_blocks;
	uint64_t run_ns, slices;
	VEC(struct wait_share) shares;
	/* It has been woken, and has not had a CPU since. */
	bool awaits_cpu;
};

void timesheet_deinit(struct timesheet *sheet);
/* `start_ns` is when polling began. `place` matters only if the thread is blocked. */
void timesheet_add(struct timesheet *sheet, const struct look *look, const struct wait_place *place,
		   uint64_t start_ns);
/* The thread has ended: at `exit_ns`, or if that is 0, some time before `noticed_ns`. */
void timesheet_end(struct timesheet *sheet, uint64_t exit_ns, uint64_t noticed_ns);
/* Whether, in this interval, it has mostly left its CPU before the scheduler would have taken it.
 */
bool timesheet_runs_briefly(const struct timesheet *sheet);
/* Ends an interval: completes `shares`, which the caller empties, and returns the time queued. A
 * thread that was last seen blocked is taken to be so until `end_ns`. */
uint64_t timesheet_close(struct timesheet *sheet, uint64_t end_ns);
