/* Empties the rings into the queue in the order of time, and tallies what comes and what doesn't.
 */
#pragma once

#include "rig.h"
#include "samptop/model/interval.h"
#include "samptop/model/record_queue.h"
#include "threads.h"

enum { DRAIN_RECENT_BITS = 7 };

struct drain {
	struct record_queue *queue;
	struct rig *rig;
	struct threads *threads;
	struct interval *interval;
	/* Older records are dropped: the rig before this one has delivered them. */
	uint64_t since_ns;

	/* The queue was too full for a sample; and for a record about tasks. */
	bool refused, owes_rescan;
	/* Records about tasks were lost, so `threads` may be wrong. */
	bool lost_track;

	/* The CPUs that have records, as a heap by the time of their next. */
	VEC(struct pending {
		uint64_t time_ns;
		struct cpu *cpu;
	}) heap;
	/* Hot code yields the same sample again and again. These are in the queue, by a hash. */
	struct recent_sample {
		uint64_t round;
		struct record_sample *record;
	} recent[1 << DRAIN_RECENT_BITS];
	uint64_t scratch[RING_MAX_RECORD / 8];
};

/* Takes the records up to a time that has passed. Later ones are held back, because their causes
 * may yet appear in a ring that was already looked at. */
void drain_until(struct drain *drain, uint64_t limit_ns);
