#include "samptop/model/feed.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "samptop/base/mem.h"

enum { BLOCK_BYTES = 120 * 1024 };
/* A reader that wakes finds its caches cold, so it sleeps until a flush, or this many blocks. */
enum { BATCH_BLOCKS = 16 };
enum { READ_AHEAD = 1024 };

struct block {
	struct block *next;
	size_t used;
	_Alignas(uint64_t) char bytes[BLOCK_BYTES];
};

struct feed {
	pthread_mutex_t lock;
	pthread_cond_t ready;
	struct block *first, *last; /* passed on, and not yet read */
	struct block *spare;
	size_t spare_count, busy_count, limit_count;
	bool closed;

	/* The writer's own. */
	struct block *writing;
	uint64_t round;
	/* The reader's own. */
	struct block *reading;
	size_t read_at;
};

struct feed *feed_new(size_t limit_bytes)
{
	struct feed *feed = mem_new(1, sizeof *feed);

	pthread_mutex_init(&feed->lock, NULL);
	pthread_cond_init(&feed->ready, NULL);
	feed->round = 1;
	feed->limit_count = limit_bytes / BLOCK_BYTES + 1;
	return feed;
}

static void free_blocks(struct block *block)
{
	while (block) {
		struct block *next = block->next;

		free(block);
		block = next;
	}
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	free_blocks(feed->first);
	free_blocks(feed->spare);
	free(feed->writing);
	free(feed->reading);
	pthread_cond_destroy(&feed->ready);
	pthread_mutex_destroy(&feed->lock);
	free(feed);
}

/* Returns how many blocks are in use. */
static size_t pass_block_on(struct feed *feed)
{
	struct block *block = TAKE(feed->writing);

	feed->round++;
	pthread_mutex_lock(&feed->lock);
	*(feed->first ? &feed->last->next : &feed->first) = block;
	feed->last = block;
	size_t busy_count = feed->busy_count;

	pthread_mutex_unlock(&feed->lock);
	return busy_count;
}

void feed_flush(struct feed *feed)
{
	if (feed->writing)
		pass_block_on(feed);
	pthread_cond_signal(&feed->ready);
}

static struct block *take_block(struct feed *feed, bool past_limit)
{
	struct block *block = NULL;

	pthread_mutex_lock(&feed->lock);
	bool allowed = past_limit || feed->busy_count < feed->limit_count;

	feed->busy_count += allowed;
	if (allowed && feed->spare) {
		block = feed->spare;
		feed->spare = block->next;
		feed->spare_count--;
	}
	pthread_mutex_unlock(&feed->lock);
	if (!allowed)
		return NULL;
	if (!block)
		block = mem_resize(NULL, 1, sizeof *block);
	block->next = NULL;
	block->used = 0;
	return block;
}

void *feed_add(struct feed *feed, enum record_type type, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	feed->round += type != RECORD_SAMPLE;
	if (size > FEED_MAX_RECORD)
		return NULL;
	if (feed->writing && feed->writing->used + size > BLOCK_BYTES &&
	    pass_block_on(feed) >= MIN(BATCH_BLOCKS, feed->limit_count / 8))
		pthread_cond_signal(&feed->ready);
	if (!feed->writing)
		feed->writing = take_block(feed, type == RECORD_BEGIN || type == RECORD_END ||
							 type == RECORD_RESCAN);
	if (!feed->writing)
		return NULL;
	struct record *record = (struct record *)(feed->writing->bytes + feed->writing->used);

	feed->writing->used += size;
	*record = (struct record){ type, (uint32_t)size };
	return record;
}

uint64_t feed_round(const struct feed *feed)
{
	return feed->round;
}

double feed_load(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	double load = (double)feed->busy_count / (double)feed->limit_count;

	pthread_mutex_unlock(&feed->lock);
	return load;
}

void feed_close(struct feed *feed)
{
	feed_flush(feed);
	pthread_mutex_lock(&feed->lock);
	feed->closed = true;
	pthread_mutex_unlock(&feed->lock);
	pthread_cond_signal(&feed->ready);
}

static void read_next_block(struct feed *feed, bool wait)
{
	struct block *done = feed->reading;

	pthread_mutex_lock(&feed->lock);
	feed->busy_count -= done != NULL;
	if (done && feed->spare_count < BATCH_BLOCKS) {
		done->next = feed->spare;
		feed->spare = TAKE(done);
		feed->spare_count++;
	}
	while (wait && !feed->first && !feed->closed)
		pthread_cond_wait(&feed->ready, &feed->lock);
	feed->reading = feed->first;
	if (feed->first)
		feed->first = feed->first->next;
	pthread_mutex_unlock(&feed->lock);
	feed->read_at = 0;
	free(done);
}

const struct record *feed_next(struct feed *feed, bool wait)
{
	if (!feed->reading || feed->read_at == feed->reading->used)
		read_next_block(feed, wait);
	if (!feed->reading)
		return NULL;
	const struct record *record = (struct record *)(feed->reading->bytes + feed->read_at);

	/* The writer ran on another CPU, or long ago. */
	for (size_t at = 0; at < MIN(record->size, READ_AHEAD); at += CACHE_LINE)
		__builtin_prefetch((const char *)record + READ_AHEAD + at);
	feed->read_at += record->size;
	return record;
}
