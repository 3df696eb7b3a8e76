#include "samptop/base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void thread_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &monotonic);
	pthread_condattr_destroy(&monotonic);
}
