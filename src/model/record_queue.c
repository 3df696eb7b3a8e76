#include "samptop/model/record_queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "samptop/base/mem.h"

enum { BLOCK_BYTES = 120 * 1024 };
/* A reader that wakes finds its caches cold, so it sleeps until a flush, or this many blocks. */
enum { BATCH_BLOCKS = 16 };

struct record_block {
	struct record_block *next;
	size_t used;
	_Alignas(uint64_t) char bytes[BLOCK_BYTES];
};

struct record_queue {
	pthread_mutex_t lock;
	pthread_cond_t ready;
	struct record_block *first, *last; /* passed on, and not yet read */
	size_t busy_count, limit_count;
	bool closed;

	/* The writer's own. */
	struct record_block *writing;
	/* The reader's own. */
	struct record_block *reading;
	size_t read_at;
};

struct record_queue *record_queue_new(size_t limit_bytes)
{
	struct record_queue *queue = mem_new(1, sizeof *queue);

	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->ready, NULL);
	queue->limit_count = limit_bytes / BLOCK_BYTES + 1;
	return queue;
}

void record_queue_free(struct record_queue *queue)
{
	if (!queue)
		return;
	while (queue->first) {
		struct record_block *block = queue->first;

		queue->first = block->next;
		free(block);
	}
	free(queue->writing);
	free(queue->reading);
	pthread_cond_destroy(&queue->ready);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

/* Returns how many blocks are in use. */
static size_t pass_block_on(struct record_queue *queue)
{
	struct record_block *block = TAKE(queue->writing);

	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = block;
	queue->last = block;
	size_t busy_count = queue->busy_count;

	pthread_mutex_unlock(&queue->lock);
	return busy_count;
}

void record_queue_flush(struct record_queue *queue)
{
	if (queue->writing)
		pass_block_on(queue);
	pthread_cond_signal(&queue->ready);
}

static struct record_block *take_block(struct record_queue *queue, bool past_limit)
{
	pthread_mutex_lock(&queue->lock);
	bool allowed = past_limit || queue->busy_count < queue->limit_count;

	queue->busy_count += allowed;
	pthread_mutex_unlock(&queue->lock);
	if (!allowed)
		return NULL;
	struct record_block *block = mem_resize(NULL, 1, sizeof *block);

	block->next = NULL;
	block->used = 0;
	return block;
}

void *record_queue_add(struct record_queue *queue, enum record_type type, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (size > RECORD_QUEUE_MAX_RECORD)
		return NULL;
	if (queue->writing && queue->writing->used + size > BLOCK_BYTES &&
	    pass_block_on(queue) >= MIN(BATCH_BLOCKS, queue->limit_count / 8))
		pthread_cond_signal(&queue->ready);
	if (!queue->writing)
		queue->writing = take_block(queue, type == RECORD_BEGIN || type == RECORD_END ||
							   type == RECORD_RESCAN);
	if (!queue->writing)
		return NULL;
	struct record *record = (struct record *)(queue->writing->bytes + queue->writing->used);

	queue->writing->used += size;
	*record = (struct record){ type, (uint32_t)size };
	return record;
}

double record_queue_load(struct record_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	double load = (double)queue->busy_count / (double)queue->limit_count;

	pthread_mutex_unlock(&queue->lock);
	return load;
}

void record_queue_close(struct record_queue *queue)
{
	record_queue_flush(queue);
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->ready);
}

static void read_next_block(struct record_queue *queue, bool wait)
{
	bool finished_one = queue->reading != NULL;

	free(queue->reading);
	pthread_mutex_lock(&queue->lock);
	queue->busy_count -= finished_one;
	while (wait && !queue->first && !queue->closed)
		pthread_cond_wait(&queue->ready, &queue->lock);
	queue->reading = queue->first;
	if (queue->first)
		queue->first = queue->first->next;
	pthread_mutex_unlock(&queue->lock);
	queue->read_at = 0;
}

const struct record *record_queue_next(struct record_queue *queue, bool wait)
{
	if (!queue->reading || queue->read_at == queue->reading->used)
		read_next_block(queue, wait);
	if (!queue->reading)
		return NULL;
	const struct record *record = (struct record *)(queue->reading->bytes + queue->read_at);

	queue->read_at += record->size;
	return record;
}
