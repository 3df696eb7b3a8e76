#include "samptop/base/job_queue.h"

#include <errno.h>
#include <stdlib.h>

#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/base/thread.h"

struct queued_job {
	struct queued_job *next;
	job_function *run;
	void *item;
};

struct job_queue {
	const char *name;
	void *context;
	size_t limit;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct queued_job *first, *last;
	/* Jobs so far, and how many of them someone waits for. */
	uint64_t added, started, done, awaited;
	bool closing;
};

static void *run_jobs(void *argument)
{
	struct job_queue *queue = argument;

	pthread_mutex_lock(&queue->lock);
	while (queue->first || !queue->closing) {
		AUTO_FREE struct queued_job *job = queue->first;

		if (!job) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		queue->first = job->next;
		queue->started++;
		pthread_cond_broadcast(&queue->changed);
		pthread_mutex_unlock(&queue->lock);
		job->run(queue->context, job->item);
		pthread_mutex_lock(&queue->lock);
		queue->done++;
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

struct job_queue *job_queue_new(const char *name, size_t limit, void *context)
{
	struct job_queue *queue = mem_new(1, sizeof *queue);

	*queue = (struct job_queue){ .name = name, .context = context, .limit = limit };
	pthread_mutex_init(&queue->lock, NULL);
	thread_cond_init(&queue->changed);
	return queue;
}

void job_queue_free(struct job_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	bool has_thread = queue->added;

	queue->closing = true;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	if (has_thread)
		pthread_join(queue->thread, NULL);
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

void job_queue_add(struct job_queue *queue, job_function *run, void *item)
{
	struct queued_job *job = mem_dup(&(struct queued_job){ NULL, run, item }, 1, sizeof *job);

	pthread_mutex_lock(&queue->lock);
	while (queue->limit && queue->added - queue->started == queue->limit)
		pthread_cond_wait(&queue->changed, &queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = job;
	queue->last = job;
	if (!queue->added++)
		queue->thread = thread_start(queue->name, run_jobs, queue);
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

void job_queue_wait(struct job_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	uint64_t awaited = queue->awaited = queue->added;

	pthread_cond_broadcast(&queue->changed);
	while (queue->done < awaited)
		pthread_cond_wait(&queue->changed, &queue->lock);
	pthread_mutex_unlock(&queue->lock);
}

bool job_queue_is_closing(struct job_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	bool closing = queue->closing;

	pthread_mutex_unlock(&queue->lock);
	return closing;
}

bool job_queue_sleep(struct job_queue *queue, uint64_t deadline_ns, bool until_needed)
{
	struct timespec deadline = { (time_t)(deadline_ns / NS_PER_S),
				     (long)(deadline_ns % NS_PER_S) };
	bool reached = false;

	pthread_mutex_lock(&queue->lock);
	while (!reached && !queue->closing &&
	       !(until_needed && (queue->first || queue->awaited > queue->done)))
		reached = pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline) ==
			  ETIMEDOUT;
	pthread_mutex_unlock(&queue->lock);
	return reached;
}
