/* Empties the rings into the queue in the order of time, and counts samples and losses. */
#pragma once

#include "attach.h"
#include "evlist.h"
#include "samptop/model/interval.h"
#include "samptop/model/record_queue.h"

struct drain {
	struct record_queue *queue;
	struct evlist *evlist;
	struct attach_state *attach;
	struct interval *interval;
	/* Older records are dropped: the evlist before this one has delivered them. */
	uint64_t since_ns;

	/* The queue was too full for a sample; and for a record about tasks. */
	bool refused, needs_rescan;
	/* Records about tasks were lost, so `attach` may be wrong. */
	bool lost_tasks;

	/* The CPUs that have records, as a heap by the time of their next. */
	VEC(struct next_record {
		uint64_t time_ns;
		struct evlist_cpu *cpu;
	}) heap;
	uint64_t scratch[RING_MAX_RECORD / 8];
};

/* Takes the records up to a time that has passed. Later ones are held back, because their causes
 * may yet appear in a ring that was already looked at. */
void drain_until(struct drain *drain, uint64_t limit_ns);
