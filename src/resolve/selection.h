/* A task's user and cgroup, and whether they are the ones to watch. No record tells of a change in
 * either, so they are inherited, and read again from time to time while the task runs. */
#pragma once

#include "samptop/model/target.h"
#include "samptop/os/procfs.h"

/* Zeroed, nothing is known. */
struct standing {
	char *cgroup;
	bool known, user_matches, cgroup_matches;
	/* Set when `cgroup` changes, for its user to clear. */
	bool moved;
	/* The interval in which it was last read; 0 if it is due. */
	uint32_t read_at;
};

struct selection {
	const struct target *target;
	uint32_t interval;
	unsigned reads_left;
};

/* Intervals count from 1. */
void selection_begin_interval(struct selection *selection, uint32_t interval);
/* Brings a standing up to date, if that is due. */
void selection_review(struct selection *selection, struct standing *standing,
		      struct proc_task task);
bool selection_accepts(const struct selection *selection, const struct standing *standing);

/* Appends every descendant of the processes in `pids`. */
void selection_add_descendants(const char *proc, struct id_list *pids);

/* A copy that is due for review. */
struct standing standing_inherit(const struct standing *parent);
void standing_deinit(struct standing *standing);
