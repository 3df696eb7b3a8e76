#include "script_reader.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"

enum { IDLE_INTERVALS = 30, MAX_PENDING_BYTES = 64 << 20, MAX_INNER_TIDS = 4096 };
enum { MAX_BLOCKED_BYTES = 16 << 20 };
/* For how long a read waits for another of the same process. */
#define PATIENCE_NS (2 * NS_PER_MS)
/* A read stops its thread. Those that are slower than this may take a twentieth of a process's
 * time, and so much of it at once. */
#define SLOW_READ_NS (500 * NS_PER_US)
#define SLOW_BURST_NS (20 * NS_PER_MS)
enum { SLOW_SHARE = 20 };

struct inner_tid {
	uint32_t tid, inner;
};

struct blocked_frames {
	uint32_t tid;
	uint64_t time_ns;
	struct script_stack *frames;
};

struct script_watch {
	/* A read has one, and may outlive the reader. */
	atomic_uint refs;
	struct script_reader *reader;
	uint32_t pid;
	uint64_t serial;
	/* Since when it is sampled, or 0; and the last interval in which that was asked for. */
	uint64_t since_ns;
	uint32_t asked_at;

	/* Oldest first, from `blocked_taken` on. */
	pthread_mutex_t blocked_lock;
	VEC(struct blocked_frames) blocked;
	size_t blocked_taken, blocked_bytes;

	/* For the rest. It is held during a read. */
	pthread_mutex_t lock;
	struct runtime *runtime;
	struct process_memory *memory;
	struct script_stack frames;
	bool in_our_namespace;
	struct keyset inner_tids;
	/* When its slow reads will have been made up for. */
	uint64_t rested_ns;
};

struct script_reader {
	struct task_source *source;
	struct instant_source *instants;
	uint64_t last_serial;
	uint32_t interval;

	pthread_mutex_t watches_lock;
	/* The newest last. */
	VEC(struct script_watch *) watches;

	pthread_mutex_t pending_lock;
	struct script_samples pending;
	size_t pending_bytes;
};

static uint64_t now_ns(const struct script_reader *reader)
{
	return reader->source->ops->now_ns(reader->source);
}

static struct script_watch *find(const struct script_reader *reader, uint32_t pid)
{
	for (size_t i = reader->watches.count; i--;)
		if (reader->watches.items[i]->pid == pid)
			return reader->watches.items[i];
	return NULL;
}

/* With a reference. */
static struct script_watch *find_to_read(struct script_reader *reader, uint32_t pid)
{
	pthread_mutex_lock(&reader->watches_lock);
	struct script_watch *watch = find(reader, pid);

	if (watch)
		watch->refs++;
	pthread_mutex_unlock(&reader->watches_lock);
	return watch;
}

static void watch_unref(struct script_watch **pointer)
{
	struct script_watch *watch = *pointer;

	if (!watch || --watch->refs)
		return;
	watch->runtime->ops->detach(watch->runtime);
	free(watch->memory);
	vec_each (blocked, &watch->blocked)
		free(blocked->frames);
	vec_deinit(&watch->blocked);
	pthread_mutex_destroy(&watch->blocked_lock);
	pthread_mutex_destroy(&watch->lock);
	keyset_deinit(&watch->inner_tids);
	vec_deinit(&watch->frames);
	free(watch);
}

static bool lock_soon(struct script_watch *watch)
{
	uint64_t due_ns = clock_ns(CLOCK_REALTIME) + PATIENCE_NS;
	struct timespec due = { (time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S) };

	return pthread_mutex_timedlock(&watch->lock, &due) == 0;
}

/* The thread's id as its process knows it, or 0. */
static uint32_t find_inner_tid(struct script_watch *watch, uint32_t tid)
{
	struct task_source *source = watch->reader->source;

	if (watch->in_our_namespace)
		return tid;
	if (watch->inner_tids.count > MAX_INNER_TIDS)
		keyset_clear(&watch->inner_tids);
	uint32_t index = keyset_add(&watch->inner_tids, &tid, NULL);
	struct inner_tid *known = keyset_item(&watch->inner_tids, index);

	if (!known->inner)
		known->inner =
			source->ops->read_inner_tid(source, (struct task_id){ watch->pid, tid });
	return known->inner;
}

/* With the lock held. */
static struct script_stack *read_frames(struct script_watch *watch, uint32_t tid,
					uint64_t still_until_ns)
{
	uint64_t start_ns = now_ns(watch->reader), clock_start_ns = clock_ns(CLOCK_MONOTONIC);

	if (start_ns > still_until_ns || watch->rested_ns > start_ns + SLOW_SHARE * SLOW_BURST_NS)
		return NULL;
	uint32_t inner_tid = find_inner_tid(watch, tid);

	watch->frames.count = 0;
	watch->frames.cut = false;
	bool read = inner_tid &&
		    watch->runtime->ops->read_thread(watch->runtime, inner_tid, &watch->frames);
	uint64_t took_ns = clock_ns(CLOCK_MONOTONIC) - clock_start_ns;

	/* One that takes longer yet was most likely interrupted. */
	if (took_ns > SLOW_READ_NS)
		watch->rested_ns = MAX(watch->rested_ns, start_ns) +
				   SLOW_SHARE * MIN(took_ns, SLOW_BURST_NS / 4);
	return read ? script_stack_copy(&watch->frames) : NULL;
}

static bool knows(void *reader, uint32_t pid)
{
	AUTO(watch_unref) struct script_watch *watch = find_to_read(reader, pid);

	return watch;
}

static bool wants_samples(void *reader, uint32_t pid)
{
	AUTO(watch_unref) struct script_watch *watch = find_to_read(reader, pid);

	return watch && watch->runtime->ops->read_thread;
}

static void find_lock(void *reader, const struct look *look, struct wait_cause *cause)
{
	AUTO(watch_unref) struct script_watch *watch = find_to_read(reader, look->pid);

	cause->runtime_holder = 0;
	if (!watch || !lock_soon(watch))
		return;
	const struct runtime_ops *ops = watch->runtime->ops;

	if (ops->find_lock(watch->runtime, find_inner_tid(watch, look->tid), cause->address,
			   &cause->runtime_holder))
		cause->runtime_lock = ops->lock;
	pthread_mutex_unlock(&watch->lock);
}

static bool read_blocked(void *reader, const struct look *look)
{
	AUTO(watch_unref) struct script_watch *watch = find_to_read(reader, look->pid);

	if (watch && !watch->runtime->ops->read_thread)
		return true;
	if (!watch || !lock_soon(watch))
		return false;
	struct script_stack *frames = read_frames(watch, look->tid, UINT64_MAX);

	pthread_mutex_unlock(&watch->lock);
	pthread_mutex_lock(&watch->blocked_lock);
	if (watch->blocked_bytes > MAX_BLOCKED_BYTES)
		free(TAKE(frames));
	/* Also after a failure, which must take the place of an earlier try. */
	vec_push(&watch->blocked, (struct blocked_frames){ look->tid, look->time_ns, frames });
	watch->blocked_bytes += frames ? script_stack_size(frames) : 0;
	bool kept = frames;

	pthread_mutex_unlock(&watch->blocked_lock);
	return kept;
}

struct look_helper script_reader_helper(struct script_reader *reader)
{
	return (struct look_helper){ knows, read_blocked, find_lock, reader };
}

struct script_stack *script_watch_take_blocked(struct script_watch *watch, uint32_t tid,
					       uint64_t time_ns)
{
	struct script_stack *found = NULL;

	if (!watch)
		return NULL;
	pthread_mutex_lock(&watch->blocked_lock);
	struct blocked_frames *items = watch->blocked.items;
	size_t taken = watch->blocked_taken;

	for (; taken < watch->blocked.count && items[taken].time_ns <= time_ns; taken++) {
		struct script_stack *frames = TAKE(items[taken].frames);
		bool matches = items[taken].tid == tid && items[taken].time_ns == time_ns;

		watch->blocked_bytes -= frames ? script_stack_size(frames) : 0;
		free(matches ? found : frames);
		found = matches ? frames : found;
	}
	if (taken > watch->blocked.count / 2) {
		watch->blocked.count -= taken;
		memmove(items, items + taken, watch->blocked.count * sizeof *items);
		taken = 0;
	}
	watch->blocked_taken = taken;
	pthread_mutex_unlock(&watch->blocked_lock);
	return found;
}

static size_t size_of(const struct script_sample *sample)
{
	return sample->record->head.size + (sample->frames ? script_stack_size(sample->frames) : 0);
}

static void free_sample(const struct script_sample *sample)
{
	free(sample->record);
	free(sample->frames);
}

static void take(void *context, struct record_sample *record, uint64_t still_until_ns)
{
	struct script_reader *reader = context;
	struct script_sample sample = { record };
	AUTO(watch_unref) struct script_watch *watch = find_to_read(reader, record->pid);

	sample.serial = watch ? watch->serial : 0;
	if (watch && lock_soon(watch)) {
		sample.frames = read_frames(watch, record->tid, still_until_ns);
		pthread_mutex_unlock(&watch->lock);
	}
	size_t size = size_of(&sample);

	pthread_mutex_lock(&reader->pending_lock);
	if (reader->pending_bytes < MAX_PENDING_BYTES) {
		reader->pending_bytes += size;
		vec_push(&reader->pending, sample);
	} else {
		free_sample(&sample);
	}
	pthread_mutex_unlock(&reader->pending_lock);
}

void script_reader_take(struct script_reader *reader, uint64_t until_ns,
			struct script_samples *samples)
{
	size_t kept = 0;

	pthread_mutex_lock(&reader->pending_lock);
	reader->pending_bytes = 0;
	vec_each (sample, &reader->pending) {
		if (sample->record->time_ns <= until_ns) {
			vec_push(samples, *sample);
		} else {
			reader->pending_bytes += size_of(sample);
			reader->pending.items[kept++] = *sample;
		}
	}
	reader->pending.count = kept;
	pthread_mutex_unlock(&reader->pending_lock);
}

void script_samples_deinit(struct script_samples *samples)
{
	vec_each (sample, samples)
		free_sample(sample);
	vec_deinit(samples);
}

static void stop_sampling(struct script_watch *watch)
{
	struct instant_source *instants = watch->reader->instants;

	if (watch->since_ns)
		instants->ops->unwatch(instants, watch->pid);
	watch->since_ns = 0;
}

void script_reader_begin_interval(struct script_reader *reader, const struct interval *interval,
				  bool release_idle)
{
	struct instant_source *instants = reader->instants;
	AUTO(script_samples_deinit) struct script_samples outdated = { 0 };

	reader->interval++;
	vec_each (watch, &reader->watches)
		if (release_idle && reader->interval - (*watch)->asked_at > IDLE_INTERVALS)
			stop_sampling(*watch);
	uint64_t before_ns = instants ? now_ns(reader) : 0;

	if (instants &&
	    instants->ops->follow(instants, interval,
				  (struct instant_handler){ wants_samples, take, reader }))
		script_reader_take(reader, before_ns, &outdated);
}

bool script_watch_sample(struct script_watch *watch, uint64_t time_ns)
{
	struct script_reader *reader = watch->reader;
	struct instant_source *instants = reader->instants;

	/* After a failure, the next try is in the next interval. */
	if (!watch->since_ns && instants && watch->asked_at != reader->interval &&
	    instants->ops->watch(instants, watch->pid))
		watch->since_ns = now_ns(reader);
	watch->asked_at = reader->interval;
	return watch->since_ns && time_ns >= watch->since_ns;
}

bool script_watch_took(const struct script_watch *watch, const struct script_sample *sample)
{
	return watch && watch->serial == sample->serial;
}

struct script_watch *script_watch_new(struct script_reader *reader, uint32_t pid,
				      struct runtime *runtime, struct process_memory *memory)
{
	struct script_watch *watch = mem_new(1, sizeof *watch), *older = find(reader, pid);

	if (older)
		stop_sampling(older);
	*watch = (struct script_watch){
		1, reader, pid, ++reader->last_serial, .runtime = runtime, .memory = memory
	};
	watch->in_our_namespace = reader->source->ops->read_inner_tid(
					  reader->source, (struct task_id){ pid, pid }) == pid;
	pthread_mutex_init(&watch->lock, NULL);
	pthread_mutex_init(&watch->blocked_lock, NULL);
	keyset_init(&watch->inner_tids, sizeof(uint32_t), sizeof(struct inner_tid));
	pthread_mutex_lock(&reader->watches_lock);
	vec_push(&reader->watches, watch);
	pthread_mutex_unlock(&reader->watches_lock);
	return watch;
}

void script_watch_free(struct script_watch *watch)
{
	if (!watch)
		return;
	struct script_reader *reader = watch->reader;
	size_t kept = 0;

	stop_sampling(watch);
	pthread_mutex_lock(&reader->watches_lock);
	vec_each (other, &reader->watches)
		if (*other != watch)
			reader->watches.items[kept++] = *other;
	reader->watches.count = kept;
	pthread_mutex_unlock(&reader->watches_lock);
	watch_unref(&watch);
}

struct script_reader *script_reader_new(struct task_source *source, struct instant_source *instants)
{
	struct script_reader *reader = mem_new(1, sizeof *reader);

	*reader = (struct script_reader){ source, instants, .interval = 1 };
	pthread_mutex_init(&reader->watches_lock, NULL);
	pthread_mutex_init(&reader->pending_lock, NULL);
	return reader;
}

void script_reader_free(struct script_reader *reader)
{
	script_samples_deinit(&reader->pending);
	vec_deinit(&reader->watches);
	pthread_mutex_destroy(&reader->watches_lock);
	pthread_mutex_destroy(&reader->pending_lock);
	free(reader);
}
