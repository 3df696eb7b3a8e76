/* A look: what one poll of /proc found of one thread. */
#pragma once

#include "samptop/model/registers.h"
#include "samptop/model/waits.h"
#include "samptop/os/procfs.h"

enum look_kind {
	/* It runs, or waits for a CPU. */
	LOOK_RUNNABLE,
	LOOK_BLOCKED,
	/* It is blocked, and has not run since the look before. */
	LOOK_STILL,
	/* It has ended, or is not for us to watch. There are no more looks. */
	LOOK_GONE,
};

/* Why a thread is blocked, as far as the kernel and the lock's own memory tell. */
struct wait_cause {
	enum wait_reason reason;
	const char *call; /* a literal, or NULL */
	uint32_t flags;   /* enum detail_flag */
	/* Its socket is newer than the list that tells their roles. */
	bool new_socket;
	/* A futex, which only the stack can tell to be a lock. With `contended`, it is waited for
	 * as glibc does for its plain locks. */
	bool futex, contended;
	/* Other processes may use the futex; the wait will time out. */
	bool shared, timed;
	uint64_t address;
	/* Its holder, if it should be glibc's mutex or rwlock. These count in the thread's own pid
	 * namespace, and may be any number if it is neither. */
	uint32_t mutex_holder, rwlock_holder;
	/* A literal, if the futex is for a lock that a runtime keeps; and who holds that, counted
	 * alike. */
	const char *runtime_lock;
	uint32_t runtime_holder;
	/* The process that holds a file lock, and whether that has just one thread. */
	uint32_t file_holder;
	bool file_holder_alone;
	char file_holder_name[TASK_NAME_SIZE];
};

struct look {
	uint32_t pid, tid;
	enum look_kind kind;
	/* Of the stack, from `sp` up. They follow the look. */
	uint32_t stack_bytes;
	uint64_t time_ns;
	struct proc_schedstat times;
	/* In the first look: when the thread began, or 0 if that was before polling did. */
	uint64_t born_ns;
	/* In the first look: its pid namespace and its id there; 0 if that is ours. */
	uint64_t pid_namespace;
	uint32_t inner_tid;
	/* We lack the right to read its stack. */
	bool forbidden;
	/* It has not blocked for many looks, so what its times leave over was stolen from its CPU.
	 */
	bool never_blocks;
	struct wait_cause cause;
	enum machine machine;
	uint64_t sp, pc;
};

/* Reads what else there is to know of a blocked thread while it is so: frames that are not on its
 * stack, and a runtime's locks. Is called on the poller's thread, and must cope with being left
 * behind. May be zeroed. */
struct look_helper {
	bool (*knows)(void *context, uint32_t pid);
	/* False if it is worth another try. */
	bool (*read)(void *context, const struct look *look);
	/* For a futex, sets the cause's `runtime_lock` and its holder. */
	void (*find_lock)(void *context, const struct look *look, struct wait_cause *cause);
	void *context;
};

static inline bool look_is_blocked(enum look_kind kind)
{
	return kind == LOOK_BLOCKED || kind == LOOK_STILL;
}

/* With its stack, whose size is a multiple of 8. */
static inline size_t look_size(const struct look *look)
{
	return sizeof *look + look->stack_bytes;
}
