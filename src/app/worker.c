#include "worker.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "samptop/base/mem.h"
#include "samptop/base/thread.h"

struct entry {
	worker_job *job; /* NULL ends the thread */
	void *item;
};

struct worker {
	void *context;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t added, taken, length;
	struct entry queue[];
};

static struct entry take(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	while (worker->taken == worker->added)
		pthread_cond_wait(&worker->changed, &worker->lock);
	struct entry entry = worker->queue[worker->taken++ % worker->length];

	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	return entry;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (struct entry entry; (entry = take(worker)).job;)
		entry.job(worker->context, entry.item);
	return NULL;
}

struct worker *worker_new(const char *name, size_t length, void *context)
{
	struct worker *worker = mem_new(1, sizeof *worker + length * sizeof *worker->queue);

	worker->length = length;
	worker->context = context;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->changed, NULL);
	worker->thread = thread_start(name, work, worker);
	return worker;
}

void worker_add(struct worker *worker, worker_job *job, void *item)
{
	pthread_mutex_lock(&worker->lock);
	while (worker->added - worker->taken == worker->length)
		pthread_cond_wait(&worker->changed, &worker->lock);
	worker->queue[worker->added++ % worker->length] = (struct entry){ job, item };
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	worker_add(worker, NULL, NULL);
	pthread_join(worker->thread, NULL);
	pthread_cond_destroy(&worker->changed);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}
