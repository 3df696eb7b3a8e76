/* Starting threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The thread takes no signals but those of its own faults. Failure is fatal, as for memory. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
/* Lets a thread preempt all ordinary ones, if we have the right to. */
bool thread_make_realtime(pthread_t thread);
/* Makes the calling thread likely to preempt others when it wakes. Needs no right. */
void thread_shorten_slice(void);
/* One whose timed waits are on CLOCK_MONOTONIC. */
void thread_cond_init(pthread_cond_t *cond);
