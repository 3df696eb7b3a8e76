/* Finds why a thread is blocked, and who holds what it waits for. */
#pragma once

#include "samptop/os/file_locks.h"
#include "samptop/os/sockets.h"
#include "samptop/os/thread_state.h"
#include "samptop/wait/look.h"

/* The kernel's lists that are slow to read, and so are read seldom. Zeroed, they are empty. */
struct slow_tables {
	struct file_lock_waits locks;
	uint64_t locks_due_ns;
	struct socket_table sockets;
	uint64_t sockets_due_ns;
	unsigned socket_misses;
	/* The wait for which the sockets were last read, which may have ended meanwhile. */
	struct {
		uint32_t tid;
		uint64_t sp, pc;
		enum socket_role role;
	} asked;
};

void slow_tables_deinit(struct slow_tables *tables);

/* One wait, and what is yet to be found out about it. */
struct blockage {
	struct wait_cause cause;
	struct thread_syscall call;
	bool lacks_wchan, is_file_lock;
	/* The socket whose role has not been looked up, or 0. */
	uint32_t socket;
	/* That of the list of locks which the holder is from. */
	uint64_t locks_due_ns;
};

/* `suspect_stop` costs a read, and finds a stopped thread at once. Else blockage_update() does. */
void blockage_init(struct blockage *blockage, struct proc_task task,
		   const struct thread_syscall *call, bool suspect_stop, struct slow_tables *tables,
		   uint64_t now_ns);
/* Without the system call. `state` is the letter in `stat`. */
void blockage_init_blind(struct blockage *blockage, struct proc_task task, char state);
/* For a thread that has not run since. Its lock may have changed hands. */
void blockage_update(struct blockage *blockage, struct proc_task task, struct slow_tables *tables,
		     uint64_t now_ns);

/* Of a 32-bit task, whose system calls have other numbers. */
static inline bool syscall_is_narrow(const struct thread_syscall *call)
{
	return call->sp <= UINT32_MAX;
}

/* Returns how many bytes it could read, from the first on; or -1 with errno set. */
ssize_t thread_read_memory(uint32_t tid, uint64_t address, void *out, size_t size);
