#include "instant_reader.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "decode.h"
#include "perf_attr.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/thread.h"

enum { RING_BYTES = 128 << 10, SMALL_RING_BYTES = 32 << 10 };
/* What a wakeup may take. A thread that is late by more may have run in between. */
#define WAKEUP_NS (150 * NS_PER_US)
/* A real-time reader runs before the thread returns to its own code, but the kernel may first
 * finish a long call. */
#define KERNEL_CALL_NS (10 * NS_PER_MS)
/* A timer that interrupts user code leaves no call to finish. A reader that is later than this was
 * held up, and another CPU may have taken the thread. */
#define INTERRUPT_NS (500 * NS_PER_US)

struct event_id {
	uint64_t id;
	unsigned event;
	bool is_timer;
};

struct instant_reader {
	const struct perf_api *perf;
	struct instant_handler handler;
	int cpu, stop_fd;
	bool realtime;
	pthread_t thread;
	struct ring ring;

	pthread_mutex_t lock;
	/* Of struct event_id. */
	struct keyset ids;
	_Alignas(uint64_t) char scratch[RING_MAX_RECORD];
};

/* Whether the ring goes on to say that a thread gave up its CPU. */
static bool goes_to_sleep(const struct ring *ring, uint32_t tid)
{
	/* A record ends in the pid and tid, the time and the id. */
	enum { TID_FROM_END = 20 };

	for (uint64_t at = ring->tail; at < ring->head; at += ring_header(ring, at)->size) {
		const struct perf_event_header *header = ring_header(ring, at);

		if ((header->type == PERF_RECORD_SWITCH ||
		     header->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		    header->misc & PERF_RECORD_MISC_SWITCH_OUT &&
		    *(const uint32_t *)ring_at(ring, at + header->size - TID_FROM_END) == tid)
			return !(header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	}
	return false;
}

static uint64_t still_until_ns(const struct instant_reader *reader,
			       const struct decoded_sample *sample, bool is_timer,
			       uint64_t asleep_since_ns)
{
	uint64_t time_ns = sample->raw->time_ns;
	bool in_call = !is_timer || sample->flags & SAMPLE_KERNEL;

	if (reader->realtime && time_ns > asleep_since_ns)
		return time_ns + (in_call ? KERNEL_CALL_NS : INTERRUPT_NS);
	if (reader->realtime)
		return time_ns + WAKEUP_NS;
	if (!(sample->flags & SAMPLE_KERNEL) && goes_to_sleep(&reader->ring, sample->raw->tid))
		return 0;
	return time_ns + WAKEUP_NS;
}

static void take_sample(struct instant_reader *reader, const struct raw_sample *raw,
			uint64_t asleep_since_ns)
{
	struct instant_handler handler = reader->handler;
	struct decoded_sample sample;

	if (!handler.wants(handler.context, raw->pid) ||
	    !decode_sample(&sample, raw, STACKS_FP, reader->perf->max_frames))
		return;
	sample.flags |= SAMPLE_INSTANT;
	pthread_mutex_lock(&reader->lock);
	uint32_t index = keyset_find(&reader->ids, &raw->id);
	const struct event_id *id = index == KEYSET_NONE ? NULL : keyset_item(&reader->ids, index);
	struct record_sample *record =
		id ? decode_new_sample(&sample, reader->cpu, id->event) : NULL;
	bool is_timer = id && id->is_timer;

	pthread_mutex_unlock(&reader->lock);
	if (record)
		handler.take(handler.context, record,
			     still_until_ns(reader, &sample, is_timer, asleep_since_ns));
}

static void *run(void *argument)
{
	struct instant_reader *reader = argument;
	struct kernel *kernel = reader->perf->kernel;
	struct pollfd fds[] = { { reader->stop_fd, POLLIN }, { reader->ring.fd, POLLIN } };
	struct cpuset cpus = { 0 }, before;

	pthread_mutex_lock(&reader->lock);
	cpuset_add(&cpus, reader->cpu);
	pthread_mutex_unlock(&reader->lock);
	/* From another CPU it would read a thread that runs on. */
	if (kernel->ops->pin(kernel, &cpus, &before) < 0)
		return NULL;
	if (!reader->realtime)
		thread_shorten_slice();
	while (!fds[0].revents && !(fds[1].revents & ~POLLIN)) {
		uint64_t asleep_since_ns = perf_now(reader->perf);

		kernel->ops->wait(kernel, fds, ARRAY_SIZE(fds), UINT64_MAX);
		for (ring_refresh(&reader->ring); reader->ring.tail < reader->ring.head;) {
			const struct perf_event_header *header =
				ring_take(&reader->ring, reader->scratch);

			if (header->type == PERF_RECORD_SAMPLE)
				take_sample(reader, (const void *)header, asleep_since_ns);
		}
		ring_release(&reader->ring);
	}
	return NULL;
}

int instant_reader_open(struct instant_reader *reader, const struct perf_event_attr *attr,
			pid_t tid, unsigned event)
{
	const struct perf_api *perf = reader->perf;
	int fd = perf_open(perf, attr, tid, reader->cpu, -1);
	uint64_t id = 0;

	if (fd < 0)
		return fd;
	perf_ioctl(perf, fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);
	pthread_mutex_lock(&reader->lock);
	uint32_t index = keyset_add(&reader->ids, &id, NULL);

	*(struct event_id *)keyset_item(&reader->ids, index) =
		(struct event_id){ id, event,
				   attr->type == PERF_TYPE_SOFTWARE &&
					   attr->config <= PERF_COUNT_SW_TASK_CLOCK };
	pthread_mutex_unlock(&reader->lock);
	perf_ioctl(perf, fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)reader->ring.fd);
	return fd;
}

bool instant_reader_is_realtime(const struct instant_reader *reader)
{
	return reader->realtime;
}

struct instant_reader *instant_reader_new(const struct perf_api *perf, int cpu,
					  struct instant_handler handler)
{
	AUTO_FREE struct instant_reader *reader = mem_new(1, sizeof *reader);
	struct perf_event_attr owner = perf_attr_dummy(perf);

	if (ring_open(&reader->ring, perf, owner, getpid(), cpu, RING_BYTES) &&
	    ring_open(&reader->ring, perf, owner, getpid(), cpu, SMALL_RING_BYTES))
		return NULL;
	reader->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (reader->stop_fd < 0) {
		ring_close(&reader->ring, perf);
		return NULL;
	}
	reader->perf = perf;
	reader->handler = handler;
	reader->cpu = cpu;
	pthread_mutex_init(&reader->lock, NULL);
	keyset_init(&reader->ids, sizeof(uint64_t), sizeof(struct event_id));
	/* The thread waits for the answer. */
	pthread_mutex_lock(&reader->lock);
	reader->thread = thread_start("samptop-read", run, reader);
	reader->realtime = thread_make_realtime(reader->thread);
	pthread_mutex_unlock(&reader->lock);
	return TAKE(reader);
}

void instant_reader_free(struct instant_reader *reader)
{
	eventfd_write(reader->stop_fd, 1);
	pthread_join(reader->thread, NULL);
	close(reader->stop_fd);
	ring_close(&reader->ring, reader->perf);
	keyset_deinit(&reader->ids);
	pthread_mutex_destroy(&reader->lock);
	free(reader);
}
