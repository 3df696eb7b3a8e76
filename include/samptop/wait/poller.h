/* The poller: looks at threads in rounds, on a thread of its own that nothing waits for. It never
 * stops, signals, traces or writes to them. Its functions are for one other thread at a time. */
#pragma once

#include "samptop/base/error.h"
#include "samptop/os/kernel.h"
#include "samptop/wait/look.h"

struct poller_options {
	struct kernel *kernel;
	/* The share of one CPU that it may take; 0 for the default. */
	double budget;
	/* The user is not root, and most descriptors are needed for sampling. */
	bool unprivileged;
	struct look_helper helper;
};

/* Looks that were taken one after the other. */
struct look_round {
	struct look_round *next;
	uint64_t end_ns;
	size_t size;
	_Alignas(struct look) char bytes[];
};

#define each_look(look, round)                                                                     \
	for (const struct look *(look) = (const void *)(round)->bytes;                             \
	     (const char *)(look) < (round)->bytes + (round)->size;                                \
	     (look) = (const void *)((const char *)(look) + look_size(look)))

struct poller;

/* False, with the reason, if this kernel does not tell what the poller needs. */
bool poller_check(const struct kernel *kernel, struct error *err);
/* Whose stacks Yama lets a user read. 0: all of their own; 1: those of the reader's descendants; 2:
 * none; 3: none, and root neither. */
static inline long poller_yama_scope(const struct kernel *kernel)
{
	return kernel_setting(kernel, "yama/ptrace_scope", 0);
}

/* Threads that began after `start_ns` count from their birth. */
struct poller *poller_new(const struct poller_options *options, uint64_t start_ns);
/* Returns soon, even if a look hangs. Accepts NULL. */
void poller_free(struct poller *poller);

/* Adds a thread or, if it is known, has it looked at soon. The poller finds most new threads and
 * children of those that it watches by itself, and sooner. It never watches its own process. */
void poller_watch(struct poller *poller, uint32_t pid, uint32_t tid);
void poller_forget(struct poller *poller, uint32_t tid);
/* The oldest round, for the caller to free; or NULL if none had ended by that time. */
struct look_round *poller_take(struct poller *poller, uint64_t until_ns);
/* To be called now and then: if a look hangs, goes on without that process's memory. */
void poller_supervise(struct poller *poller);
/* The mean time between rounds, lately. */
uint64_t poller_period_ns(const struct poller *poller);
