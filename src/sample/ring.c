#include "ring.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Where the time stands in a sample, and in every other record. */
enum { SAMPLE_TIME_OFFSET = 32, TIME_FROM_END = 16 };

int ring_open(struct ring *ring, const struct perf_api *perf, struct perf_event_attr owner,
	      pid_t pid, int cpu, size_t size)
{
	owner.watermark = 1;
	owner.wakeup_watermark = (uint32_t)(size / 4);
	int fd = perf_open(perf, &owner, pid, cpu, -1);
	void *memory;

	if (fd < 0)
		return fd;
	int status = perf->kernel->ops->map(perf->kernel, fd, getpagesize() + size, &memory);

	if (status < 0) {
		perf_close(perf, fd);
		return status == -EPERM || status == -ENOMEM ? -ENOBUFS : status;
	}
	*ring = (struct ring){ fd, memory, (char *)memory + getpagesize(), size };
	return 0;
}

void ring_close(struct ring *ring, const struct perf_api *perf)
{
	if (!ring->page)
		return;
	perf->kernel->ops->unmap(perf->kernel, TAKE(ring->page), getpagesize() + ring->size);
	perf_close(perf, ring->fd);
}

size_t ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	return ring->size - (size_t)(ring->head - ring->tail);
}

void ring_release(struct ring *ring)
{
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static uint64_t time_at(const struct ring *ring, uint64_t position)
{
	if (position >= ring->head)
		return UINT64_MAX;
	const struct perf_event_header *header = ring_header(ring, position);

	position += header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET
						       : header->size - TIME_FROM_END;
	return *(const uint64_t *)ring_at(ring, position);
}

uint64_t ring_next_time(const struct ring *ring)
{
	return time_at(ring, ring->tail);
}

uint64_t ring_time_when_full(const struct ring *ring, size_t room)
{
	uint64_t newest = ring->tail;

	for (uint64_t at = newest; at < ring->head && at - ring->tail + room <= ring->size;
	     at += ring_header(ring, at)->size)
		newest = at;
	return time_at(ring, newest);
}

const struct perf_event_header *ring_take(struct ring *ring, void *scratch)
{
	const struct perf_event_header *header = ring_header(ring, ring->tail);
	size_t before_end = (size_t)(ring->data + ring->size - (const char *)header);

	ring->tail += header->size;
	if (header->size <= before_end)
		return header;
	memcpy(scratch, header, before_end);
	memcpy((char *)scratch + before_end, ring->data, header->size - before_end);
	return scratch;
}
