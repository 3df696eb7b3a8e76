/* One CPU's ring of kernel records. A dummy event owns it, so that it outlives every turn. */
#pragma once

#include "perf_api.h"

enum { RING_MAX_RECORD = UINT16_MAX + 1 };

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	const char *data;
	size_t size;
	/* The records between these are ours to read. */
	uint64_t tail, head;
	/* How far wakeup_check() has read. */
	uint64_t seen;
};

/* `size` is a power of two, of a page or more. Returns 0, or a negative errno: -ENOBUFS if so
 * much memory may not be locked. */
int ring_open(struct ring *ring, const struct perf_api *perf, struct perf_event_attr owner,
	      pid_t pid, int cpu, size_t size);
/* Takes a zeroed ring too. */
void ring_close(struct ring *ring, const struct perf_api *perf);

/* Takes in what the kernel has written, and returns how many bytes it has left. */
size_t ring_refresh(struct ring *ring);
/* Lets the kernel write over the records that were taken. */
void ring_release(struct ring *ring);

/* Records are made of whole words, so no word wraps. */
static inline const void *ring_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

static inline const struct perf_event_header *ring_header(const struct ring *ring, uint64_t at)
{
	return ring_at(ring, at);
}

/* The time of the next record; UINT64_MAX if there is none. */
uint64_t ring_next_time(const struct ring *ring);
/* That of the record which left less than `room` bytes. Small ones may have fitted in much later.
 */
uint64_t ring_time_when_full(const struct ring *ring, size_t room);
/* Steps over the next record. One that wraps around the end is put together in `scratch`. */
const struct perf_event_header *ring_take(struct ring *ring, void *scratch);
