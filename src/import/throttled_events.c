#include "throttled_events.h"

#include <sys/param.h>

#include "samptop/base/clock.h"

/* Throttling ends at the next tick, unless the task has left its CPU by then. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)
enum { MAX_ENTRIES = 1 << 16 };

struct sample_pace {
	uint32_t lane, tid;
	uint64_t last_ns;
	double events_per_ns;
};

struct throttled_counter {
	uint64_t stream_id;
	/* 0 while it runs. */
	uint64_t since_ns;
	double events_per_ns;
};

void throttled_events_init(struct throttled_events *throttling)
{
	keyset_init(&throttling->paces, sizeof(uint32_t[2]), sizeof(struct sample_pace));
	keyset_init(&throttling->throttled, sizeof(uint64_t), sizeof(struct throttled_counter));
}

void throttled_events_deinit(struct throttled_events *throttling)
{
	keyset_deinit(&throttling->paces);
	keyset_deinit(&throttling->throttled);
}

/* Only the last moments count, so a full table starts afresh. */
static void *get_entry(struct keyset *set, const void *key)
{
	if (set->count == MAX_ENTRIES)
		keyset_clear(set);
	uint32_t index = keyset_add(set, key, NULL);

	return keyset_item(set, index);
}

/* Samples without a tid, as the idle task's, come from many CPUs at once and have no pace. */
void throttled_events_note_sample(struct throttled_events *throttling,
				  const struct record_sample *sample)
{
	struct sample_pace *pace =
		get_entry(&throttling->paces, (uint32_t[]){ sample->lane, sample->tid });

	if (sample->tid != UINT32_MAX && pace->last_ns && sample->time_ns > pace->last_ns)
		pace->events_per_ns =
			(double)sample->weight / (double)(sample->time_ns - pace->last_ns);
	pace->last_ns = sample->time_ns;
}

double throttled_events_take(struct throttled_events *throttling, const struct file_events *events,
			     const struct file_record *record, int *lane)
{
	struct cursor body = record->body;
	uint64_t time_ns = cursor_next(&body, uint64_t);
	const struct file_event *event = file_events_find(events, cursor_next(&body, uint64_t));
	uint64_t stream_id = cursor_next(&body, uint64_t);

	*lane = event && !body.failed ? event->lane : -1;
	if (*lane < 0)
		return 0;
	struct throttled_counter *counter = get_entry(&throttling->throttled, &stream_id);
	uint64_t since_ns = counter->since_ns;

	counter->since_ns = record->type == PERF_RECORD_THROTTLE ? time_ns : 0;
	if (record->type == PERF_RECORD_UNTHROTTLE)
		return since_ns && since_ns < time_ns
			       ? counter->events_per_ns *
					 (double)MIN(time_ns - since_ns, LONGEST_TICK_NS)
			       : 0;
	uint32_t tid = record_trailer_parse(events, record).tid;
	const struct sample_pace *pace =
		get_entry(&throttling->paces, (uint32_t[]){ (uint32_t)*lane, tid });

	counter->events_per_ns = pace->events_per_ns;
	return 0;
}
