/* Instant samples: those that are handed over on their own CPU, before their thread runs again.
 * Only then can frames that are not on the native stack be read; 10 ms later, most would be others.
 *
 * They come from events of their own, far less often than the plan's, and belong to no lane. */
#pragma once

#include "samptop/model/interval.h"
#include "samptop/model/record.h"

/* Is called on many threads at once. */
struct instant_handler {
	bool (*wants)(void *context, uint32_t pid);
	/* Takes the record, which is on the heap, and whose `lane` is an index of the plan's
	 * events. The thread is where the sample found it until `still_until_ns`, which may be
	 * past. */
	void (*take)(void *context, struct record_sample *sample, uint64_t still_until_ns);
	void *context;
};

struct instant_source;

/* For one thread. */
struct instant_source_ops {
	/* Follows the events, SAVs and CPUs of an interval that begins. Returns whether samples
	 * from before have other events. */
	bool (*follow)(struct instant_source *source, const struct interval *interval,
		       struct instant_handler handler);
	/* Samples a process from now on. Threads start for the first, and end with the last. */
	bool (*watch)(struct instant_source *source, uint32_t pid);
	void (*unwatch)(struct instant_source *source, uint32_t pid);
	/* Ends all calls of the handler. */
	void (*stop)(struct instant_source *source);
};

/* An implementation's own struct begins with this. */
struct instant_source {
	const struct instant_source_ops *ops;
	/* A thread's chance of a sample is in proportion to its events, however short it lives. */
	bool fair_to_short_threads;
};

/* The event whose instant samples show where those of `event` are, or -1. A hardware event would
 * need another counter; but the reference, which stands for time, can go by the timer. */
static inline int instant_event_for(const struct plan *plan, size_t event)
{
	unsigned flags = plan->events.items[event].flags;

	if (event == PLAN_REFERENCE || flags & EVENT_TIMER)
		return (int)plan->timer;
	return flags & EVENT_HARDWARE ? -1 : (int)event;
}
