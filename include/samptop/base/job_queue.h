/* A thread that does slow jobs in order, while its callers go on. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct job_queue;

typedef void job_function(void *context, void *item);

/* The thread is called `name`, a literal, and starts with the first job. At most `limit` jobs may
 * wait; 0 sets no limit. */
struct job_queue *job_queue_new(const char *name, size_t limit, void *context);
/* Runs the jobs that are left, which can ask job_queue_is_closing() and skip their work. */
void job_queue_free(struct job_queue *queue);
/* Waits only if the queue is at its limit. */
void job_queue_add(struct job_queue *queue, job_function *run, void *item);
/* Waits until the jobs that were added before this call are done. Not for a job. */
void job_queue_wait(struct job_queue *queue);

bool job_queue_is_closing(struct job_queue *queue);
/* For a job: sleeps until a time on CLOCK_MONOTONIC. False if the queue closes first or, with
 * `until_needed`, if another job or job_queue_wait() is waiting. */
bool job_queue_sleep(struct job_queue *queue, uint64_t deadline_ns, bool until_needed);
