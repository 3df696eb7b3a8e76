#include "samptop/base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/mem.h"

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
	static const int faults[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	sigset_t blocked, before;
	pthread_t thread;

	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int failure = pthread_create(&thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure) {
		fprintf(stderr, "samptop: cannot start a thread: %s; see 'ulimit -u'\n",
			strerror(failure));
		abort();
	}
	pthread_setname_np(thread, name);
	return thread;
}

bool thread_make_realtime(pthread_t thread)
{
	return pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){ 1 }) == 0;
}

/* Since Linux 6.12, the thread that asks for the shorter slice goes first. */
void thread_shorten_slice(void)
{
	/* The kernel's struct sched_attr, whose header clashes with the C library's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attr = { .size = sizeof attr,
		   .policy = SCHED_OTHER,
		   .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime_ns = 100 * NS_PER_US };

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

void thread_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &monotonic);
	pthread_condattr_destroy(&monotonic);
}
