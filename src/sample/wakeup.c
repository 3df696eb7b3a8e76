#include "wakeup.h"

#include <sys/param.h>

#include "decode.h"
#include "perf_attr.h"
#include "samptop/base/clock.h"

#define NEW_CODE_NS NS_PER_S
enum { FORKED_SAMPLES = 8 };
/* So many new samples in one ring may be a flood, which the calibrator should see. */
enum { BURST_SAMPLES = 400 };
/* More than this at once would make the resolver seem to fall behind. */
enum { BATCH_BYTES = 1 << 20 };

/* Says whether the resolver will want to read about a thread that is running. */
static bool is_new_thread(struct wakeup *wakeup, uint32_t tid)
{
	struct forked_thread *forked = &wakeup->forked[tid % WAKEUP_THREADS];
	uint32_t *known = &wakeup->known[tid % WAKEUP_THREADS];

	/* Of the idle task, or of one that is almost gone, there is nothing to read. */
	if (!tid || tid == UINT32_MAX || *known == tid)
		return false;
	if (forked->tid == tid && forked->samples_left && --forked->samples_left)
		return false;
	*known = tid;
	return true;
}

static void note_fork(struct wakeup *wakeup, uint32_t tid, bool selective)
{
	if (wakeup->known[tid % WAKEUP_THREADS] == tid)
		wakeup->known[tid % WAKEUP_THREADS] = 0;
	wakeup->forked[tid % WAKEUP_THREADS] =
		(struct forked_thread){ tid, selective ? 1 : FORKED_SAMPLES };
}

static uint32_t number_at(const struct ring *ring, uint64_t position, size_t offset)
{
	return *(const uint32_t *)ring_at(ring, position + offset);
}

static bool scan_task_records(struct wakeup *wakeup, const struct ring *ring, bool selective,
			      uint64_t now_ns)
{
	bool urgent = false;

	for (uint64_t at = ring->seen; at < ring->head; at += ring_header(ring, at)->size) {
		uint32_t type = ring_header(ring, at)->type;

		if (type == PERF_RECORD_FORK) {
			urgent |= is_new_thread(
				wakeup, number_at(ring, at, offsetof(struct raw_task, parent_tid)));
			note_fork(wakeup, number_at(ring, at, offsetof(struct raw_task, tid)),
				  selective);
		} else if (type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
			   type == PERF_RECORD_LOST) {
			wakeup->new_code_until_ns = now_ns + NEW_CODE_NS;
		}
	}
	return urgent;
}

static bool scan_samples(struct wakeup *wakeup, const struct ring *ring)
{
	bool urgent = false;

	for (uint64_t at = ring->seen; at < ring->head; at += ring_header(ring, at)->size)
		if (ring_header(ring, at)->type == PERF_RECORD_SAMPLE)
			urgent |= is_new_thread(
				wakeup, number_at(ring, at, offsetof(struct raw_sample, tid)));
	return urgent;
}

/* Forks come first, since a child's samples may be in another ring. */
enum wakeup_need wakeup_check(struct wakeup *wakeup, struct evlist *evlist, bool selective,
			      uint64_t now_ns)
{
	uint64_t waiting = 0, burst = BURST_SAMPLES * perf_attr_sample_bytes(evlist->stack_bytes);
	bool urgent = false, many = false;

	vec_each (cpu, &evlist->cpus) {
		struct ring *ring = &cpu->ring;

		ring_refresh(ring);
		ring->seen = MAX(ring->seen, ring->tail);
		waiting += ring->head - ring->tail;
		many |= ring->head - ring->seen > burst;
		urgent |= scan_task_records(wakeup, ring, selective, now_ns);
	}
	vec_each (cpu, &evlist->cpus) {
		urgent |= scan_samples(wakeup, &cpu->ring);
		cpu->ring.seen = cpu->ring.head;
	}
	if (urgent || now_ns < wakeup->new_code_until_ns)
		return WAKEUP_RESOLVE;
	return many || waiting > BATCH_BYTES ? WAKEUP_DRAIN : WAKEUP_NONE;
}
