/* Starting threads. */
#pragma once

#include <pthread.h>

/* The thread takes no signals but those of its own faults. Failure is fatal, as for memory. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
/* One whose timed waits are on CLOCK_MONOTONIC. */
void thread_cond_init(pthread_cond_t *cond);
