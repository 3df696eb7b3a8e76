/* The threads and processes, as they were at the time of the latest record.
 *
 * Records tell of all that happens during a run. What is older is read from the task source when it
 * is first needed, which is some time after the record that needs it. So a later record may show
 * that a read was stale.
 *
 * Nothing says whose records were lost, so after a loss every task is read again. One that is gone
 * by then gets back what was known of it, once a sample shows that it still ran the same program.
 */
#pragma once

#include "address_space.h"
#include "jit_code.h"
#include "process_runtime.h"
#include "samptop/base/keyset.h"
#include "task_filter.h"

/* A stale read: one of the task source that came after a change of which a record tells only now.
 * The samples before that record were named from the task's future, and lose those names. */
struct stale_read {
	enum stale_kind {
		STALE_NOTHING,
		STALE_NAME,    /* the name of thread `id` */
		STALE_CODE,    /* the mappings of process `id`, also where they were inherited */
		STALE_PROGRAM, /* those processes' names as well */
	} kind;
	uint32_t id;
};

/* Stands for what was read of a process, and is shared with the children that inherited it. */
struct process_read {
	unsigned refs;
	uint32_t pid;
	bool stale;
};

/* One program in one process: an exec makes a new one. */
struct process {
	unsigned refs;
	uint32_t pid;
	uint32_t parent_pid; /* 0 unless its fork was seen */
	/* Never the same for two processes, and changes with this one's names and mappings. */
	uint64_t generation;
	char name[TASK_NAME_SIZE]; /* empty if unknown */
	/* NULL if unknown. They are read once, so that a changing title does not split rows. */
	char *command, *user;
	bool command_read;
	struct address_space *space;
	struct process_runtime runtime;
	uint64_t start_ns;    /* of its fork or exec; 0 if neither was seen */
	struct jit_code *jit; /* NULL until it is needed */
	uint64_t jit_serial;  /* never the same for two of those */

	bool in_tree;    /* it is one of the target's pids, or descends from one */
	bool held;       /* it is COMMAND, before its exec */
	bool loading;    /* inside exec, where the user registers are still the old program's */
	bool has_space;  /* `space` holds all mappings, not only the recent ones */
	bool confirmed;  /* since the last loss, a sample has shown the program to be the same */
	bool superseded; /* by an exec, or by another process with its pid */

	/* Its own or an ancestor's; NULL if records told all. */
	struct process_read *read;
	uint64_t read_ns;
	uint32_t space_read_at; /* an interval */
	uint32_t stale_reads;

	/* From before records were lost; NULL once `confirmed`. */
	struct address_space *earlier_space;
};

struct sampled_thread {
	uint32_t tid;
	struct process *process;
	char name[TASK_NAME_SIZE]; /* empty if unknown */
	uint64_t name_read_ns;     /* 0 if the name is from a record */
	/* Those two, from before records were lost. */
	char earlier_name[TASK_NAME_SIZE];
	uint64_t earlier_name_read_ns;
	struct membership membership;
	bool exited;
	uint32_t seen_at; /* the last interval with a record of it */
	/* Lags behind its process's count until the thread is next looked up. */
	uint32_t stale_reads;

	/* For the resolver: what it made of the thread in one interval and generation. */
	uint32_t named_at, task;
	uint64_t named_generation;
	bool selected;
	/* It has been offered to the poller of waits. */
	bool polled;
};

struct task_table {
	struct task_source *source;
	const struct target *target;
	struct binary_cache *binaries;
	struct task_filter filter;
	/* By tid. A main thread stays as long as its process has other threads. */
	struct keyset threads;
	uint32_t interval;
	/* That of the latest sample. */
	uint64_t time_ns;
	uint64_t last_generation;
	uint32_t last_placeholder;
	/* Those found since the last interval's end. */
	struct late_names late_names;
	bool scanned;
};

void tasks_init(struct task_table *tasks, struct task_source *source, const struct target *target,
		struct binary_cache *binaries);
void tasks_deinit(struct task_table *tasks);
/* Forgets the tasks that have been dead for a while. */
void tasks_end_interval(struct task_table *tasks);

void tasks_rescan(struct task_table *tasks);
struct stale_read tasks_fork(struct task_table *tasks, const struct record_task *record);
void tasks_exit(struct task_table *tasks, const struct record_task *record);
void tasks_cgroup(struct task_table *tasks, const struct record_cgroup *record);
struct stale_read tasks_comm(struct task_table *tasks, const struct record_comm *record);
struct stale_read tasks_map(struct task_table *tasks, const struct record_map *record);

/* Adds the thread if it is new, without reading anything. Valid until the next record. */
struct sampled_thread *tasks_get(struct task_table *tasks, uint32_t pid, uint32_t tid);
/* Visits the threads of the target's processes that have not ended. */
void tasks_each_live(struct task_table *tasks, void (*visit)(void *, struct sampled_thread *),
		     void *context);
/* Learns that the thread ran at a user address, and returns whether that confirmed its program. */
bool tasks_confirm_program(struct task_table *tasks, struct sampled_thread *thread,
			   uint64_t address);
/* Looks for a runtime in the thread's process, and with `reader` attaches to it. */
void tasks_find_runtime(struct task_table *tasks, struct sampled_thread *thread,
			struct script_reader *reader);
/* Reads the command line and user of an examined thread's process, the first time. */
void tasks_read_command(struct task_table *tasks, const struct sampled_thread *thread);
/* Whether a thread is to be watched. If so, reads the names that it lacks. */
bool tasks_examine(struct task_table *tasks, struct sampled_thread *thread);
/* The mapping at an address that the thread is known to have run, or NULL. Asks the task source if
 * need be, at most once an interval. */
struct mapping *tasks_find_mapping(struct task_table *tasks, struct sampled_thread *thread,
				   uint64_t address);
/* Makes the process's `jit` if it has none yet, and returns jit_code_update() of it. */
uint32_t tasks_update_jit_code(struct task_table *tasks, const struct sampled_thread *thread);
/* Fills an empty list with the names that JIT code has got since it was sampled. */
void tasks_find_late_names(struct task_table *tasks, struct late_names *out);
