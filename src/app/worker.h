/* A thread that does slow jobs in order, while its caller goes on. */
#pragma once

#include <stddef.h>

/* For saving: a disk may stall for a minute. */
enum { WORKER_SAVE_JOBS = 64 };

struct worker;

typedef void worker_job(void *context, void *item);

/* `name` is the thread's, and `length` the most jobs that may wait. */
struct worker *worker_new(const char *name, size_t length, void *context);
/* Finishes the jobs that are left. */
void worker_free(struct worker *worker);
/* Waits only if the bounded queue is full. */
void worker_add(struct worker *worker, worker_job *job, void *item);
