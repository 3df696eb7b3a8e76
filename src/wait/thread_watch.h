/* Takes looks at one thread. Any of them can hang, for as long as the thread's process is stuck in
 * the kernel; so they touch nothing but their arguments. */
#pragma once

#include "cause.h"

enum { LOOK_MAX_STACK_BYTES = 512 * 1024 };

struct look_request {
	uint64_t now_ns;
	/* Also checks that a thread which has not run has not been woken either. */
	bool closely;
	/* Reads neither its memory nor anything else that takes its process's locks. */
	bool gently;
	/* Other users' threads are LOOK_GONE. */
	bool own_only;
	/* Ours. */
	uint64_t pid_namespace;
	struct look_helper helper;
};

struct thread_watch;

/* Reads nothing yet. */
struct thread_watch *thread_watch_new(struct proc_task task);
void thread_watch_free(struct thread_watch *watch);
/* `look` has room for the largest stack. In the first, `born_ns` is by the kernel's coarse count,
 * however long ago that is. */
void thread_watch_look(struct thread_watch *watch, const struct look_request *request,
		       struct slow_tables *tables, struct look *look);
/* Closes descriptors, the least useful first, until it has at most so many. */
void thread_watch_keep_files(struct thread_watch *watch, unsigned count);
