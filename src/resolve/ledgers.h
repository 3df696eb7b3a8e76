/* The ledgers of the watched processes: which tasks each covers, and reading their totals.
 *
 * A process has a ledger of its own, and one for the children that it has waited for. A few threads
 * have one each for their time, which their process's then lacks. When a task is gone, the kernel
 * adds its totals to another's, and its ledger is passed on likewise. */
#pragma once

#include "ledger.h"
#include "tasks.h"

struct thread_ledger {
	uint32_t tid;
	/* Its time before it had a ledger, which stays its process's. */
	uint64_t base_ns;
	uint64_t exit_ns; /* 0 while it lives */
	struct ledger ledger;
};

/* A task that is gone, and what its samples probably missed of its last moments. */
struct remainder {
	struct task_id task;
	double expected[MEASURE_COUNT];
};

struct remainders {
	struct remainder *items;
	size_t count, capacity;
	/* How many more tasks are gone, of which there is nothing to go by. */
	unsigned others;
};

/* Finds the name that nearly all of some tasks have. */
struct name_vote {
	char leader[TASK_NAME_SIZE];
	unsigned lead, all;
};

void name_vote_add(struct name_vote *vote, const char *name);
/* NULL if there is none. */
const char *name_vote_winner(const struct name_vote *vote);

/* The children that were last found gone. */
struct ended_children {
	uint32_t interval; /* in which; 0 if none ever were */
	unsigned count;
	uint32_t first_pid;
	struct name_vote names;
	/* When one was last known to be there, and for how long they lived in that interval. */
	uint64_t seen_ns, lifetime_ns;
};

struct process_ledgers {
	uint32_t pid, parent_pid;
	/* Else it is only here as the parent of one that is. */
	bool watched;
	/* It has ever had more than one thread, and the most that it was found to have. */
	bool threaded;
	uint32_t thread_count;
	/* On the records' clock, or 0: when it was last known to be there, when its main thread
	 * exited, when it was found gone, and when it was last found to have waited for a child. */
	uint64_t seen_ns, exit_ns, gone_ns, reaped_ns;
	/* Its CPU time at the last reading, and the last interval in which that had grown. */
	uint64_t time_ns;
	uint32_t active_at;
	/* The user sets these: it has samples in the interval; it was gone when some were lost. */
	bool sampled, lost;

	struct ledger own, children;
	VEC(struct thread_ledger) threads;
	struct ended_children ended;
	/* Of this interval. */
	struct remainders thread_remainders, child_remainders;
	/* Of the threads whose time is in its own ledger: those that ended, and the user's. */
	struct name_vote thread_names;
};

struct ledgers {
	struct task_table *tasks;
	/* Where the target names no processes: only those of our own user are watched. */
	bool own_only;
	/* By pid, of pointers. */
	struct keyset processes;
	uint32_t interval;
	/* The interval under way. */
	uint64_t start_ns;
	/* For this interval: how many more files may be read of processes, and of threads. */
	unsigned process_reads, thread_reads;
};

void ledgers_init(struct ledgers *ledgers, struct task_table *tasks, bool own_only);
void ledgers_deinit(struct ledgers *ledgers);

/* Adds the watched processes that no record has told of. */
void ledgers_search(struct ledgers *ledgers);
void ledgers_fork(struct ledgers *ledgers, const struct record_task *record);
void ledgers_exit(struct ledgers *ledgers, const struct record_task *record);

/* NULL if it is not known. */
struct process_ledgers *ledgers_find(const struct ledgers *ledgers, uint32_t pid);
/* For a process that is watched. NULL if it is gone and was never known. */
struct process_ledgers *ledgers_get(struct ledgers *ledgers, uint32_t pid);
struct process_ledgers *ledgers_at(const struct ledgers *ledgers, uint32_t index);
/* For one that is gone: its nearest ancestor that is not, or NULL. */
struct process_ledgers *ledgers_heir(const struct ledgers *ledgers,
				     const struct process_ledgers *process);
/* NULL if the thread's time is in its process's ledger, for the interval around `middle_ns`. */
struct ledger *ledgers_of_thread(const struct process_ledgers *process, uint32_t tid,
				 uint64_t middle_ns);

/* Reads the totals of the processes that have run for long enough to matter, or of `all`. */
void ledgers_read(struct ledgers *ledgers, bool all);
/* Forgets the tasks of which no more samples can come. */
void ledgers_close_interval(struct ledgers *ledgers, uint64_t end_ns);
