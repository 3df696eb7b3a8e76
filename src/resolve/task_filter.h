/* Whether a task's user and cgroup are the ones to watch. No record tells of a change in either, so
 * they are inherited, and read again from time to time while the task runs. */
#pragma once

#include "samptop/model/target.h"
#include "samptop/resolve/task_source.h"

/* Zeroed, nothing is known. */
struct membership {
	char *cgroup; /* owned */
	bool known, user_matches;
	/* The interval in which it was last read; 0 if it is due. */
	uint32_t read_at;
};

struct task_filter {
	const struct target *target;
	struct task_source *source;
	uint32_t interval;
	unsigned reads_left;
};

/* Intervals count from 1. */
void task_filter_begin_interval(struct task_filter *filter, uint32_t interval);
/* Reads a task's membership again, if that is due. */
void task_filter_update(struct task_filter *filter, struct membership *membership,
			struct task_id task);
bool task_filter_accepts(const struct task_filter *filter, const struct membership *membership);

/* A copy that is due to be read. */
struct membership membership_inherit(const struct membership *parent);
