/* The threads whose waits are counted, and which of them wait for which. */
#pragma once

#include "samptop/base/keyset.h"
#include "wait_places.h"

struct waiter {
	uint32_t tid, pid;
	uint64_t pid_namespace; /* 0 for ours */
	uint32_t inner_tid;
	uint64_t exit_ns; /* 0 unless a record has told */

	/* Of the newest look, which the timesheet may not have had yet. */
	enum look_kind kind;
	uint32_t still_looks;
	/* Its task; and where it is blocked, if it is. The holder is not filled in. */
	struct wait_place place;
	enum holder_kind holder_kind;
	uint64_t futex;
	/* The thread that must move before this one can, or 0; and after how many looks at a thread
	 * that has not run this is sure. */
	uint32_t blocker, sure_after;
	bool deadlocked;
	uint32_t walk; /* for the search for cycles */

	struct timesheet timesheet;
	/* Its cgroup's throttled time that its own queued time has yet to catch up with. */
	uint64_t throttled_ns;
};

struct waiters {
	struct keyset by_tid;
	/* Those in other pid namespaces, by their ids there. */
	struct keyset by_inner_tid;
};

void waiters_init(struct waiters *waiters);
void waiters_deinit(struct waiters *waiters);

static inline struct waiter *waiters_at(const struct waiters *waiters, uint32_t index)
{
	return keyset_item(&waiters->by_tid, index);
}

/* NULL if there is none. */
struct waiter *waiters_find(const struct waiters *waiters, uint32_t tid);
/* Adds the look's thread if it is new, which moves the others. */
struct waiter *waiters_get(struct waiters *waiters, const struct look *look);
/* Drops those whose timesheets have ended. */
void waiters_sweep(struct waiters *waiters);

/* Sets a blocked waiter's `blocker`, and returns its place with the holder filled in. */
struct wait_place waiters_find_holder(const struct waiters *waiters, struct waiter *waiter,
				      const struct wait_cause *cause, struct names *names);
/* Sets `deadlocked` for those that are in a cycle of blockers. */
void waiters_find_deadlocks(const struct waiters *waiters);
