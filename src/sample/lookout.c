#include "lookout.h"

#include <sys/param.h>

#include "decode.h"
#include "samptop/base/clock.h"

#define ALERT_NS NS_PER_S
enum { NEWBORN_SAMPLES = 8 };
/* As much as so many samples from one CPU may be a flood, which the calibrator should see. */
enum { BURST_SAMPLES = 400 };
/* More than this at once would make the resolver seem to fall behind. */
enum { BATCH_BYTES = 1 << 20 };

/* Says whether the resolver will want to read about a thread that is running. */
static bool meet(struct lookout *lookout, uint32_t tid)
{
	struct newborn *newborn = &lookout->newborn[tid % LOOKOUT_THREADS];
	uint32_t *known = &lookout->known[tid % LOOKOUT_THREADS];

	/* Of the idle task, or of one that is almost gone, there is nothing to read. */
	if (!tid || tid == UINT32_MAX || *known == tid)
		return false;
	if (newborn->tid == tid && newborn->samples_left && --newborn->samples_left)
		return false;
	*known = tid;
	return true;
}

static void welcome(struct lookout *lookout, uint32_t tid, bool selective)
{
	if (lookout->known[tid % LOOKOUT_THREADS] == tid)
		lookout->known[tid % LOOKOUT_THREADS] = 0;
	lookout->newborn[tid % LOOKOUT_THREADS] =
		(struct newborn){ tid, selective ? 1 : NEWBORN_SAMPLES };
}

static uint32_t number_at(const struct ring *ring, uint64_t position, size_t offset)
{
	return *(const uint32_t *)ring_at(ring, position + offset);
}

static bool look_at_tasks(struct lookout *lookout, const struct ring *ring, bool selective,
			  uint64_t now_ns)
{
	bool urgent = false;

	for (uint64_t at = ring->seen; at < ring->head; at = ring_skip(ring, at)) {
		uint32_t type = ring_header(ring, at)->type;

		if (type == PERF_RECORD_FORK) {
			urgent |= meet(lookout,
				       number_at(ring, at, offsetof(struct raw_task, parent_tid)));
			welcome(lookout, number_at(ring, at, offsetof(struct raw_task, tid)),
				selective);
		} else if (type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
			   type == PERF_RECORD_LOST) {
			lookout->alert_until_ns = now_ns + ALERT_NS;
		}
	}
	return urgent;
}

static bool look_at_samples(struct lookout *lookout, const struct ring *ring)
{
	bool urgent = false;

	for (uint64_t at = ring->seen; at < ring->head; at = ring_skip(ring, at))
		if (ring_header(ring, at)->type == PERF_RECORD_SAMPLE)
			urgent |= meet(lookout,
				       number_at(ring, at, offsetof(struct raw_sample, tid)));
	return urgent;
}

/* Forks come first, since a child's samples may be in another ring. */
enum urgency lookout_look(struct lookout *lookout, struct rig *rig, bool selective, uint64_t now_ns)
{
	uint64_t waiting = 0, burst = BURST_SAMPLES * host_sample_bytes(rig->plan->stacks);
	bool news = false, many = false;

	vec_each (cpu, &rig->cpus) {
		struct ring *ring = &cpu->ring;

		ring_refresh(ring);
		ring->seen = MAX(ring->seen, ring->tail);
		waiting += ring->head - ring->tail;
		many |= ring->head - ring->seen > burst;
		news |= look_at_tasks(lookout, ring, selective, now_ns);
	}
	vec_each (cpu, &rig->cpus) {
		news |= look_at_samples(lookout, &cpu->ring);
		cpu->ring.seen = cpu->ring.head;
	}
	if (news || now_ns < lookout->alert_until_ns)
		return URGENCY_RESOLVE;
	return many || waiting > BATCH_BYTES ? URGENCY_DRAIN : URGENCY_NONE;
}
