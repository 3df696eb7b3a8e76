/* What /proc says about tasks, now. A task may be gone at any moment, so every read can fail. */
#pragma once

#include <sys/types.h>

#include "samptop/base/vec.h"
#include "samptop/model/record.h"

/* Kernel threads can have longer names than the 15 bytes of other tasks. */
enum { TASK_NAME_SIZE = 32, PROCESS_NAME_LENGTH = 15 };

/* One task in one /proc. */
struct proc_task {
	const char *proc;
	uint32_t pid, tid;
};

static inline struct proc_task proc_process(const char *proc, pid_t pid)
{
	return (struct proc_task){ proc, (uint32_t)pid, (uint32_t)pid };
}

struct proc_faults {
	uint64_t minor, major;
};

/* That of a main thread is of its whole process, ended threads included. */
struct proc_stat {
	uint32_t parent_pid, thread_count;
	bool exiting, kernel_thread;
	/* The top of the main thread's stack; 0 without the right to know. */
	uint64_t stack_start;
	uint64_t age_ns;
	struct proc_faults faults;
	/* Of the children that it has waited for, and theirs. The time is rounded down, by less
	 * than `children_rounding_ns`. */
	struct proc_faults children_faults;
	uint64_t children_ns, children_rounding_ns;
};

/* One thread's time on a CPU, and waiting for one. The first lags by up to a tick while it runs. */
struct proc_schedstat {
	uint64_t run_ns, queued_ns;
	/* How often it has got a CPU. */
	uint64_t slices;
};

struct proc_status {
	uid_t real_uid, effective_uid;
	/* The task's process, and that process's number in its own pid namespace. */
	uint32_t pid, inner_pid;
	uint32_t parent_pid, inner_tid;
	char state; /* R, S, D, T and so on */
	uint64_t voluntary_switches;
	/* The effective ones, a bit for each CAP_* number. */
	uint64_t capabilities;
	bool seccomp_filter;
};

struct id_list {
	uint32_t *items;
	size_t count, capacity;
};

/* `proc`, unless that was mounted for another pid namespace, where the same numbers mean other
 * tasks: then a path at which every read fails. */
const char *procfs_for_our_pids(const char *proc);

/* False only if the task is certainly gone. */
bool procfs_may_exist(struct proc_task task);
bool procfs_name(struct proc_task task, char name[TASK_NAME_SIZE]);
/* The first kilobyte of the command line, with blanks between its words, for the caller to free.
 * NULL if there is none. Not safe text. */
char *procfs_command(struct proc_task task);
bool procfs_stat(struct proc_task task, struct proc_stat *stat);
bool procfs_schedstat(struct proc_task task, struct proc_schedstat *schedstat);
/* The same, for a file that is kept open. */
bool procfs_read_schedstat(int fd, struct proc_schedstat *schedstat);
/* The CPU time of a process, ended threads included. Reads no file, and works until the process
 * has been waited for. */
bool process_cpu_time(uint32_t pid, uint64_t *time_ns);
bool procfs_status(struct proc_task task, struct proc_status *status);
bool procfs_own_status(const char *proc, struct proc_status *status);
/* By its folder, which for a task that may not be traced is root's, whoever runs it. */
bool procfs_is_owned_by(struct proc_task task, uid_t uid);
/* The text of the `cgroup` file for the caller to free, or NULL. */
char *procfs_cgroups(struct proc_task task);
/* A descriptor of the task's root folder, or -1 with errno set. */
int procfs_open_root(struct proc_task task);

/* Visits the executable mappings in ascending order. */
typedef void map_visitor(void *context, const struct record_map *map, const char *path);
void procfs_each_map(struct proc_task task, map_visitor *visit, void *context);

/* Both append to `ids`. */
void procfs_list_processes(const char *proc, struct id_list *ids);
void procfs_list_threads(const char *proc, uint32_t pid, struct id_list *ids);
