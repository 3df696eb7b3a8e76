/* A worker: runs the screen's slow jobs in order, on one thread, and frees them there too. A job
 * may therefore borrow whatever is discarded after it was started. For the main thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The first member of a job. From worker_start() until it is done, the rest is the worker's. */
struct worker_job {
	void (*run)(struct worker_job *job);
	void (*destroy)(struct worker_job *job);
	atomic_bool cancelled, done;
	uint64_t cpu_ns; /* what its last run took */
};

struct worker;

/* `name` is its thread's. `wake_fd` is an eventfd, which is written to whenever a job is done. */
struct worker *worker_new(const char *name, int wake_fd);
void worker_free(struct worker *worker);

/* A job that is done may be started again. */
void worker_start(struct worker *worker, struct worker_job *job);
/* Cancels a job, and destroys it once it has stopped. Accepts NULL. */
void worker_discard(struct worker *worker, void *job);
/* Waits until the jobs so far have run and, if discarded, are gone. */
void worker_wait(struct worker *worker);

static inline bool worker_job_is_done(const struct worker_job *job)
{
	return atomic_load(&job->done);
}
