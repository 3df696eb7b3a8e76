#include "worker.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/mem.h"

/* After so much work. Else the memory of the heaviest query so far would stay for good. */
#define RELEASE_AFTER_NS (500 * NS_PER_MS)

struct worker {
	struct job_queue *queue;
	int wake_fd;
	/* Of the jobs since memory was last given back. */
	uint64_t cpu_ns;
};

struct worker *worker_new(const char *name, int wake_fd)
{
	struct worker *worker = mem_new(1, sizeof *worker);

	*worker = (struct worker){ job_queue_new(name, 0, worker), wake_fd };
	return worker;
}

void worker_free(struct worker *worker)
{
	job_queue_free(worker->queue);
	free(worker);
}

static void run_job(void *context, void *item)
{
	struct worker *worker = context;
	struct worker_job *job = item;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (atomic_load(&job->cancelled))
		return;
	job->run(job);
	job->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	worker->cpu_ns += job->cpu_ns;
	atomic_store(&job->done, true);
	eventfd_write(worker->wake_fd, 1);
}

void worker_start(struct worker *worker, struct worker_job *job)
{
	atomic_store(&job->done, false);
	job_queue_add(worker->queue, run_job, job);
}

static void destroy_job(void *context, void *item)
{
	struct worker *worker = context;
	struct worker_job *job = item;

	job->destroy(job);
	if (worker->cpu_ns >= RELEASE_AFTER_NS) {
		worker->cpu_ns = 0;
		mem_release_freed();
	}
}

void worker_discard(struct worker *worker, void *job)
{
	if (!job)
		return;
	atomic_store(&((struct worker_job *)job)->cancelled, true);
	job_queue_add(worker->queue, destroy_job, job);
}

void worker_wait(struct worker *worker)
{
	job_queue_wait(worker->queue);
}
