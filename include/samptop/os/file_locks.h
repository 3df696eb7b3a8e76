/* Who waits for whose file lock, from /proc/locks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "samptop/base/vec.h"

struct file_lock_wait {
	uint64_t inode;
	/* Pids; 0 for a lock that belongs to an open file and to no process. */
	uint32_t waiter, holder;
};

struct file_lock_waits {
	struct file_lock_wait *items;
	size_t count, capacity;
};

/* Replaces the list. This takes the kernel some milliseconds, though hardly any CPU time. */
void file_locks_read(struct file_lock_waits *waits, const char *proc);
/* 0 unless the answer is sure. `inode` may be 0 if it is unknown. */
uint32_t file_locks_holder(const struct file_lock_waits *waits, uint32_t waiter, uint64_t inode);
