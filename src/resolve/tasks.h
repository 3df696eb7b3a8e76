/* The threads and processes, as they were at the time of the latest record.
 *
 * Records tell of all that happens during a run. What is older is read from /proc when it is first
 * needed, which is some time after the record that needs it. If a later record then shows that the
 * task changed before that read, the earlier samples were named from its future: a `struct doubt`
 * says which, so that those names can be taken back. */
#pragma once

#include "perfmap.h"
#include "samptop/base/keyset.h"
#include "selection.h"
#include "space.h"

/* One program in one process: an exec makes a new one. */
struct process {
	unsigned refs;
	uint32_t pid;
	uint32_t parent_pid; /* 0 unless its fork was seen */
	/* Never the same for two processes, and changes with this one's names and mappings. */
	uint64_t view;
	char name[TASK_NAME_SIZE]; /* empty if unknown */
	struct space *space;
	struct perf_map *perf_map; /* NULL until JIT code is sampled */
	uint64_t perf_map_view;    /* as unique as `view`, and lasts as long as the map */

	bool in_tree;    /* it is one of the target's pids, or descends from one */
	bool held;       /* it is COMMAND, before its exec */
	bool loading;    /* inside exec, where the user registers are still the old program's */
	bool has_space;  /* `space` holds all mappings, not only the recent ones */
	bool superseded; /* by an exec, or by another process with its pid */

	/* Whose files in /proc tell of this process: its own, an ancestor's, or 0 for none. */
	uint32_t source;
	uint64_t read_ns;
	uint32_t space_read_at; /* an interval */
};

struct thread {
	uint32_t tid;
	struct process *process;
	char name[TASK_NAME_SIZE]; /* empty if unknown */
	uint64_t name_read_ns;     /* 0 unless the name is from /proc */
	struct standing standing;
	bool exited;
	uint32_t seen_at; /* the last interval with a record of it */

	/* For the resolver: what it made of the thread in one interval and view. */
	uint32_t named_at, task;
	uint64_t named_view;
	bool selected;
};

struct doubt {
	enum {
		DOUBT_NONE,
		DOUBT_NAME,    /* the name of thread `id` */
		DOUBT_CODE,    /* the mappings of the processes whose source is `id` */
		DOUBT_PROGRAM, /* their names as well */
	} kind;
	uint32_t id;
};

struct tasks {
	struct kernel *kernel;
	const char *proc;
	const struct target *target;
	struct binary_cache *binaries;
	struct selection selection;
	/* By tid. A main thread stays as long as its process has other threads. */
	struct keyset threads;
	uint32_t interval, swept_at;
	uint64_t last_view;
	bool scanned;
};

void tasks_init(struct tasks *tasks, const struct kernel *kernel, const struct target *target,
		struct binary_cache *binaries);
void tasks_deinit(struct tasks *tasks);
/* Forgets the tasks that have been dead for a while. */
void tasks_end_interval(struct tasks *tasks);

void tasks_rescan(struct tasks *tasks);
struct doubt tasks_fork(struct tasks *tasks, const struct record_task *record);
void tasks_exit(struct tasks *tasks, const struct record_task *record);
struct doubt tasks_comm(struct tasks *tasks, const struct record_comm *record);
struct doubt tasks_map(struct tasks *tasks, const struct record_map *record);

/* Adds the thread if it is new, without reading anything. Valid until the next record. */
struct thread *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);
/* Whether a thread is to be watched. If so, reads the names that it lacks. */
bool tasks_examine(struct tasks *tasks, struct thread *thread);
/* The mapping at an address that the thread is known to have run, or NULL. Asks /proc if need be,
 * at most once an interval. */
struct mapping *tasks_find_mapping(struct tasks *tasks, struct thread *thread, uint64_t address);

static inline struct proc_task tasks_proc(const struct tasks *tasks, const struct thread *thread)
{
	return (struct proc_task){ tasks->proc, thread->process->pid, thread->tid };
}
