/* For how long a cgroup's limit on CPU time has kept its tasks from running. */
#pragma once

#include "samptop/os/procfs.h"

/* A cgroup's counts, at the last reading. */
struct cpu_limit_level {
	char *folder;
	uint64_t periods, throttled_ns;
};

/* Of a task's cgroup and those above it. */
struct cpu_limit {
	VEC(struct cpu_limit_level) levels;
	bool unified;
};

/* The task's cgroup in the hierarchy that has the cpu controller, for the caller to free; or NULL.
 */
char *cpu_limit_cgroup(struct proc_task task);
/* Takes the first reading. */
void cpu_limit_init(struct cpu_limit *limit, struct proc_task task);
void cpu_limit_deinit(struct cpu_limit *limit);
/* The time since the last reading in which the tasks were not allowed to run. */
uint64_t cpu_limit_read(struct cpu_limit *limit);
