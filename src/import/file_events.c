#include "file_events.h"

#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/text.h"

struct file_event_id {
	uint64_t id;
	uint32_t event;
};

void file_events_init(struct file_events *events)
{
	*events = (struct file_events){ 0 };
	keyset_init(&events->ids, sizeof(uint64_t), sizeof(struct file_event_id));
}

void file_events_deinit(struct file_events *events)
{
	vec_each (event, &events->list)
		free(event->name);
	vec_deinit(&events->list);
	keyset_deinit(&events->ids);
}

/* How many of `others` stand between the id and its end of the record. */
static int id_position(uint64_t sample_type, uint64_t others)
{
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return 0;
	return sample_type & PERF_SAMPLE_ID ? __builtin_popcountll(sample_type & others) : -1;
}

static bool check_fields(const struct perf_event_attr *attr, struct error *err)
{
	if (attr->sample_type >> SAMPLED_FIELD_COUNT)
		return error_set(
			err,
			"its samples have a field that this samptop does not know (bit %d of sample_type); open it with a newer samptop",
			63 - __builtin_clzll(attr->sample_type));
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format >> READ_FORMAT_FIELD_COUNT)
		return error_set(
			err,
			"its counters have a field that this samptop does not know (bit %d of read_format); open it with a newer samptop",
			63 - __builtin_clzll(attr->read_format));
	return true;
}

bool file_events_add(struct file_events *events, struct cursor attr, struct error *err)
{
	struct file_event event = { .leader = (uint32_t)events->list.count, .lane = -1 };

	if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
		return error_set(err, "it is damaged: the description of an event is cut short");
	if (events->list.count == MAX_FILE_EVENTS)
		return error_set(err, "it has more than %d events; record fewer", MAX_FILE_EVENTS);
	memcpy(&event.attr, attr.at, MIN(cursor_left(&attr), sizeof event.attr));
	if (!check_fields(&event.attr, err))
		return false;
	uint64_t fields = event.attr.sample_type;
	int at = id_position(fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					     PERF_SAMPLE_ADDR);

	if (!events->list.count) {
		events->sample_id_at = at;
		events->trailer_id_at =
			id_position(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	} else if (at < 0 || at != events->sample_id_at) {
		return error_set(
			err,
			"it has several events, but its samples do not say whose they are; record with --sample-identifier");
	}
	vec_push(&events->list, event);
	return true;
}

bool file_events_add_ids(struct file_events *events, size_t event, struct cursor ids,
			 struct error *err)
{
	if (events->ids.count + cursor_left(&ids) / sizeof(uint64_t) > MAX_EVENT_IDS)
		return error_set(err,
				 "its events have more than %d ids; record fewer threads or events",
				 MAX_EVENT_IDS);
	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		uint64_t id = cursor_next(&ids, uint64_t);
		uint32_t index = keyset_add(&events->ids, &id, NULL);

		((struct file_event_id *)keyset_item(&events->ids, index))->event = (uint32_t)event;
	}
	return true;
}

void file_event_set_name(struct file_event *event, struct cursor text)
{
	AUTO_FREE char *name =
		str_ndup((const char *)text.at, MIN(cursor_text_length(&text), MAX_EVENT_NAME));

	if (!*text_trim(name))
		return;
	free(event->name);
	event->name = text_safe(text_trim(name));
}

struct file_event *file_events_find(const struct file_events *events, uint64_t id)
{
	if (events->list.count <= 1 || !id)
		return events->list.items;
	uint32_t index = keyset_find(&events->ids, &id);

	if (index == KEYSET_NONE)
		return NULL;
	return &events->list
			.items[((struct file_event_id *)keyset_item(&events->ids, index))->event];
}

struct file_event *file_events_of_sample(const struct file_events *events, struct cursor body)
{
	if (events->list.count <= 1)
		return events->list.items;
	cursor_take(&body, (uint64_t)events->sample_id_at * sizeof(uint64_t));
	uint64_t id = cursor_next(&body, uint64_t);

	return body.failed ? NULL : file_events_find(events, id);
}

struct file_event *file_events_of_trailer(const struct file_events *events, struct cursor body)
{
	if (events->list.count <= 1 || !events->list.items[0].attr.sample_id_all)
		return events->list.items;
	cursor_take(&body, cursor_left(&body) - (events->trailer_id_at + 1U) * sizeof(uint64_t));
	struct file_event *event = file_events_find(events, cursor_next(&body, uint64_t));

	return event ? event : events->list.items;
}

uint64_t file_event_period(const struct file_event *event)
{
	uint64_t period = MAX(event->attr.sample_period, 1);

	/* The kernel turns a timer's frequency into a fixed period. */
	return event->attr.freq && file_event_is_timer(event) ? MAX(NS_PER_S / period, 1) : period;
}
