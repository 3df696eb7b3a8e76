#include "record_feed.h"

#include <inttypes.h>
#include <sys/param.h>

#include "interval_cutter.h"
#include "sample_builder.h"
#include "samptop/base/clock.h"
#include "side_band.h"
#include "throttled_events.h"

/* User frames that are deferred come when their thread leaves the kernel. A sample waits for them
 * this long, and while not too many others do. */
#define MAX_DEFERRAL_NS NS_PER_S
enum { MAX_DEFERRED = 1024 };

struct deferred_sample {
	uint64_t cookie, time_ns;
	uint32_t tid;
	/* Its body is on the heap. */
	struct file_record record;
};

/* A counter's value at its last sample. */
struct counter_state {
	uint64_t id, tid;
	uint64_t value;
};

struct record_feed {
	const struct recording *recording;
	struct interval_cutter cutter;
	struct throttled_events throttling;
	enum machine machine;
	struct keyset counters;
	VEC(struct deferred_sample) deferred;
	struct record_sample *built;

	/* What the rings reported; and what perf read of the same losses at its end. */
	uint64_t lost_in_rings, lost_in_all;
	uint64_t unreadable;
};

static void send(struct record_feed *feed, const struct file_event *event, uint64_t weight)
{
	struct record_sample *sample = feed->built;

	if (!event || event->lane < 0)
		return;
	sample->lane = (uint16_t)event->lane;
	sample->weight = MAX(MIN(weight, MAX_SAMPLE_WEIGHT), 1);
	if (feed->recording->has_throttling)
		throttled_events_note_sample(&feed->throttling, sample);
	interval_cutter_take(&feed->cutter, sample);
}

/* Each counter has a sample for what it counted since the last. The period is then wrong. */
static void send_counters(struct record_feed *feed, const struct sample_head *head,
			  struct counter_values counters)
{
	/* Inherited counters share an id, and count for each thread. */
	uint64_t key[2] = { 0, head->event->attr.inherit ? head->tid : 0 }, value;

	while (counter_values_next(&counters, &value, &key[0])) {
		const struct file_event *event = file_events_find(&feed->recording->events, key[0]);

		if (!event)
			continue;
		uint32_t index = keyset_add(&feed->counters, key, NULL);
		struct counter_state *state = keyset_item(&feed->counters, index);
		uint64_t counted = value >= state->value ? value - state->value : value;

		state->value = value;
		if (counted)
			send(feed, event, counted);
	}
}

static void defer(struct record_feed *feed, struct file_record record,
		  const struct sample_head *head, uint64_t cookie)
{
	size_t size = cursor_left(&record.body);

	record.body = cursor_over(mem_dup(record.body.at, size, 1), size);
	vec_push(&feed->deferred,
		 (struct deferred_sample){ cookie, head->time_ns, head->tid, record });
}

static void take_sample(struct record_feed *feed, const struct file_record *record, bool may_defer,
			const struct cursor *user_chain)
{
	struct sample_head head;
	struct sample_tail tail;

	if (!sample_head_parse(&head, &feed->recording->events, record) ||
	    !sample_tail_parse(&tail, &head)) {
		feed->unreadable++;
		return;
	}
	uint64_t cookie = sample_build(feed->built, &head, &tail, file_record_mode(record),
				       feed->machine, user_chain);

	if (cookie && may_defer) {
		defer(feed, *record, &head, cookie);
		return;
	}
	if (tail.cgroup) {
		const char *path = recording_find_cgroup(feed->recording, tail.cgroup);

		side_band_send_cgroup(feed->cutter.resolver, feed->built, path ? path : "");
	}
	if (file_event_reads_counters(head.event))
		send_counters(feed, &head, tail.counters);
	else
		send(feed, head.event,
		     file_event_has(head.event, PERF_SAMPLE_PERIOD)
			     ? head.period
			     : file_event_period(head.event));
}

/* What ends the wait of deferred samples. */
struct deferral_end {
	/* Those from before this time go without user frames; so do this thread's. */
	uint64_t before_ns;
	uint32_t tid;
	/* But those of the thread that have this cookie get the chain. */
	uint64_t cookie;
	struct cursor chain;
};

static void release(struct record_feed *feed, struct deferral_end end)
{
	size_t kept = 0;

	vec_each (sample, &feed->deferred) {
		if (sample->time_ns >= end.before_ns && sample->tid != end.tid) {
			feed->deferred.items[kept++] = *sample;
			continue;
		}
		bool matches = sample->tid == end.tid && sample->cookie == end.cookie;

		take_sample(feed, &sample->record, false, matches ? &end.chain : NULL);
		free((void *)sample->record.body.at);
	}
	feed->deferred.count = kept;
}

static void release_all(struct record_feed *feed)
{
	while (feed->deferred.count)
		release(feed, (struct deferral_end){ UINT64_MAX, feed->deferred.items[0].tid });
}

static void take_user_chain(struct record_feed *feed, const struct file_record *record)
{
	struct deferral_end end = {
		.tid = record_trailer_parse(&feed->recording->events, record).tid
	};
	struct cursor body = record->body;

	end.cookie = cursor_next(&body, uint64_t);
	end.chain = cursor_take_items(&body, cursor_next(&body, uint64_t), sizeof(uint64_t));
	release(feed, end);
}

static void take_timed_sample(struct record_feed *feed, const struct file_record *record,
			      uint64_t time_ns)
{
	if (feed->deferred.count == MAX_DEFERRED)
		release_all(feed);
	if (feed->deferred.count && feed->deferred.items[0].time_ns + MAX_DEFERRAL_NS < time_ns)
		release(feed, (struct deferral_end){ time_ns - MAX_DEFERRAL_NS });
	interval_cutter_advance(&feed->cutter, time_ns);
	take_sample(feed, record, true, NULL);
}

static uint64_t take_count(struct cursor *body)
{
	uint64_t count = cursor_next(body, uint64_t);

	return MIN(count, UINT32_MAX);
}

/* The kernel reports samples that the hardware dropped. perf adds, without a time, each counter's
 * own count of what found its ring full. */
static void take_lost_samples(struct record_feed *feed, const struct file_record *record)
{
	struct record_trailer trailer = record_trailer_parse(&feed->recording->events, record);
	struct cursor body = record->body;
	uint64_t lost = take_count(&body);

	if (record->misc & MISC_LOST_TO_FILTER || !trailer.event || trailer.event->lane < 0)
		return;
	if (!trailer.time_ns && trailer.event->attr.read_format & READ_FORMAT_LOST)
		feed->lost_in_all += lost;
	else if (!feed->cutter.sums[trailer.event->lane].reads_counters)
		feed->cutter.interval->lanes[trailer.event->lane].lost += lost;
}

static void take_lost(struct record_feed *feed, struct cursor body)
{
	cursor_next(&body, uint64_t);
	uint64_t lost = take_count(&body);

	feed->lost_in_rings += lost;
	feed->cutter.lost += lost;
}

static void take_throttle(struct record_feed *feed, const struct file_record *record)
{
	int lane;
	double events =
		throttled_events_take(&feed->throttling, &feed->recording->events, record, &lane);

	if (lane >= 0)
		feed->cutter.sums[lane].throttled_events += events;
}

void record_feed_take(struct record_feed *feed, const struct file_record *record, uint64_t time_ns)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_timed_sample(feed, record, time_ns);
		break;
	case FILE_RECORD_DEFERRED_CHAIN:
		take_user_chain(feed, record);
		break;
	case PERF_RECORD_LOST:
		take_lost(feed, record->body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		take_lost_samples(feed, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(feed, record);
		break;
	default:
		/* A sample from before an exec is of the old program. */
		if (feed->deferred.count && record->type == PERF_RECORD_COMM)
			release(feed, (struct deferral_end){
					      .tid = record_trailer_parse(&feed->recording->events,
									  record)
							     .tid });
		feed->unreadable +=
			!side_band_send(feed->cutter.resolver, feed->recording, record, time_ns);
	}
}

struct record_feed *record_feed_new(const struct recording *recording, struct plan *plan,
				    struct resolver *resolver)
{
	struct record_feed *feed = mem_new(1, sizeof *feed);

	feed->recording = recording;
	feed->machine = recording_machine(recording);
	feed->built = mem_resize(NULL, BUILT_SAMPLE_BYTES + RECORD_MAX_BYTES, 1);
	keyset_init(&feed->counters, offsetof(struct counter_state, value),
		    sizeof(struct counter_state));
	throttled_events_init(&feed->throttling);
	interval_cutter_init(&feed->cutter, recording, plan, resolver);
	return feed;
}

void record_feed_finish(struct record_feed *feed, struct strlist *notes)
{
	release_all(feed);
	/* A ring reports a loss only with its next record, which may never come. */
	feed->cutter.lost += feed->lost_in_all - MIN(feed->lost_in_rings, feed->lost_in_all);
	if (feed->lost_in_rings && feed->cutter.sums[PLAN_REFERENCE].reads_counters)
		strlist_format(notes,
			       "%" PRIu64
			       " records were lost; their events count with the next sample",
			       feed->lost_in_rings);
	interval_cutter_finish(&feed->cutter);
	if (feed->unreadable)
		strlist_format(
			notes,
			"it is damaged: records that are too short or of no known event are left out (%" PRIu64
			" in all)",
			feed->unreadable);
	throttled_events_deinit(&feed->throttling);
	keyset_deinit(&feed->counters);
	vec_deinit(&feed->deferred);
	free(feed->built);
	free(feed);
}
