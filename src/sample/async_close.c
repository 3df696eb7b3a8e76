#include "async_close.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/mem.h"

/* Longer than the time between two keys of someone who steps through the groups. */
#define DELAY_NS (2 * NS_PER_S)

struct async_close {
	struct kernel *kernel;
	struct job_queue *jobs;
	_Atomic uint64_t not_before_ns;
};

static void close_job(void *context, void *item)
{
	struct async_close *closing = context;
	AUTO_FREE int *fd = item;

	/* The delay may be renewed during the sleep. */
	while (clock_ns(CLOCK_MONOTONIC) < closing->not_before_ns)
		if (!job_queue_sleep(closing->jobs, closing->not_before_ns, false))
			break;
	closing->kernel->ops->close(closing->kernel, *fd);
}

struct async_close *async_close_new(struct kernel *kernel)
{
	struct async_close *closing = mem_new(1, sizeof *closing);

	closing->kernel = kernel;
	closing->jobs = job_queue_new("samptop-close", 0, closing);
	return closing;
}

void async_close_free(struct async_close *closing)
{
	if (closing)
		job_queue_free(closing->jobs);
	free(closing);
}

void async_close_add(struct async_close *closing, int fd)
{
	job_queue_add(closing->jobs, close_job, mem_dup(&fd, 1, sizeof fd));
}

void async_close_delay(struct async_close *closing)
{
	closing->not_before_ns = clock_ns(CLOCK_MONOTONIC) + DELAY_NS;
}
