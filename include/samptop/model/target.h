/* Which tasks to watch. A task must meet every condition that is set; zeroed, it is all tasks. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "samptop/base/vec.h"

struct target {
	/* These processes and their descendants, those that exist already and those to come. */
	VEC(pid_t) pids;
	/* Our child that will run COMMAND, or 0. It is held before its exec until sampling has
	 * begun, and its samples count from the exec on. It is in `pids` too, unless -a. */
	pid_t command;
	bool by_user;
	uid_t uid;
	/* This cgroup and those below it, as /proc/PID/cgroup spells it; or NULL. */
	char *cgroup;
};
