#include "record_fields.h"

#include <sys/param.h>

enum { WORD = sizeof(uint64_t) };

/* The next word if `fields` has any of `wanted`; else 0. */
static inline uint64_t take_if(struct cursor *cursor, uint64_t fields, uint64_t wanted)
{
	return fields & wanted ? cursor_next(cursor, uint64_t) : 0;
}

static inline void take_task(struct cursor *cursor, uint64_t fields, uint32_t *pid, uint32_t *tid)
{
	*pid = fields & PERF_SAMPLE_TID ? cursor_next(cursor, uint32_t) : UINT32_MAX;
	*tid = fields & PERF_SAMPLE_TID ? cursor_next(cursor, uint32_t) : UINT32_MAX;
}

bool sample_head_parse(struct sample_head *head, const struct file_events *events,
		       const struct file_record *record)
{
	struct cursor rest = record->body;

	head->event = file_events_of_sample(events, rest);
	if (!head->event)
		return false;
	uint64_t fields = head->event->attr.sample_type;

	take_if(&rest, fields, PERF_SAMPLE_IDENTIFIER);
	head->ip = take_if(&rest, fields, PERF_SAMPLE_IP);
	take_task(&rest, fields, &head->pid, &head->tid);
	head->time_ns = take_if(&rest, fields, PERF_SAMPLE_TIME);
	take_if(&rest, fields, PERF_SAMPLE_ADDR);
	take_if(&rest, fields, PERF_SAMPLE_ID);
	take_if(&rest, fields, PERF_SAMPLE_STREAM_ID);
	head->cpu = (uint32_t)take_if(&rest, fields, PERF_SAMPLE_CPU);
	head->period = take_if(&rest, fields, PERF_SAMPLE_PERIOD);
	head->rest = rest;
	return !rest.failed;
}

static void take_times(struct counter_values *counters, struct cursor *cursor)
{
	const uint64_t both = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	counters->enabled_ns = take_if(cursor, counters->format, PERF_FORMAT_TOTAL_TIME_ENABLED);
	counters->running_ns = take_if(cursor, counters->format, PERF_FORMAT_TOTAL_TIME_RUNNING);
	if ((counters->format & both) != both)
		counters->enabled_ns = counters->running_ns = 0;
}

/* A group has its times before its values, and a lone counter between its value and its id. */
static void take_counters(struct counter_values *counters, struct cursor *rest, uint64_t format)
{
	size_t words =
		1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
	struct cursor start = *rest;
	uint64_t count = cursor_next(rest, uint64_t);

	counters->format = format;
	take_times(counters, rest);
	if (format & PERF_FORMAT_GROUP) {
		counters->values = cursor_take_items(rest, count, words * WORD);
	} else {
		cursor_take(rest, (words - 1) * WORD);
		counters->values = (struct cursor){ start.at, rest->at };
	}
}

bool counter_values_next(struct counter_values *counters, uint64_t *value, uint64_t *id)
{
	struct cursor *values = &counters->values;

	if (values->at == values->end)
		return false;
	*value = cursor_next(values, uint64_t);
	if (!(counters->format & PERF_FORMAT_GROUP))
		take_times(counters, values);
	*id = take_if(values, counters->format, PERF_FORMAT_ID);
	take_if(values, counters->format, READ_FORMAT_LOST);
	return !values->failed;
}

static void take_branches(struct sample_tail *tail, struct cursor *rest, uint64_t kinds)
{
	uint64_t count = cursor_next(rest, uint64_t);

	take_if(rest, kinds, BRANCHES_HAVE_INDEX);
	tail->branches = cursor_take_items(rest, count, 3 * (size_t)WORD);
	if (kinds & BRANCHES_HAVE_COUNTERS)
		cursor_take_items(rest, count, WORD);
}

/* A kernel thread has no user registers. False if others follow them, whose size we don't know. */
static bool take_registers(struct cursor *rest, uint64_t mask, struct cursor *values, bool *narrow)
{
	uint64_t abi = cursor_next(rest, uint64_t);

	*narrow = abi & PERF_SAMPLE_REGS_ABI_32;
	*values = cursor_take_items(rest, abi ? (uint64_t)__builtin_popcountll(mask) : 0, WORD);
	return abi <= PERF_SAMPLE_REGS_ABI_64;
}

/* A copy of size 0 is not followed by how much of it was filled. */
static void take_stack(struct sample_tail *tail, struct cursor *rest)
{
	uint64_t room = cursor_next(rest, uint64_t);
	struct cursor copy = cursor_take(rest, room);
	uint64_t filled = room ? cursor_next(rest, uint64_t) : 0;

	tail->stack = cursor_take(&copy, MIN(filled, room));
}

static uint64_t find_cgroup(struct cursor rest, const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type;
	bool narrow;

	take_if(&rest, fields, PERF_SAMPLE_WEIGHT | SAMPLED_WEIGHT_STRUCT);
	take_if(&rest, fields, PERF_SAMPLE_DATA_SRC);
	take_if(&rest, fields, PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR &&
	    !take_registers(&rest, attr->sample_regs_intr, &(struct cursor){ 0 }, &narrow))
		return 0;
	take_if(&rest, fields, PERF_SAMPLE_PHYS_ADDR);
	return cursor_next(&rest, uint64_t);
}

bool sample_tail_parse(struct sample_tail *tail, const struct sample_head *head)
{
	const struct perf_event_attr *attr = &head->event->attr;
	uint64_t fields = attr->sample_type;
	struct cursor rest = head->rest, none = cursor_over(rest.at, 0);

	*tail = (struct sample_tail){ { .values = none }, none, none, none, .stack = none };
	if (fields & PERF_SAMPLE_READ)
		take_counters(&tail->counters, &rest, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		tail->chain = cursor_take_items(&rest, cursor_next(&rest, uint64_t), WORD);
	if (fields & PERF_SAMPLE_RAW)
		cursor_take(&rest, cursor_next(&rest, uint32_t));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		take_branches(tail, &rest, attr->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER &&
	    !take_registers(&rest, attr->sample_regs_user, &tail->registers, &tail->runs_32_bit))
		return !rest.failed;
	if (fields & PERF_SAMPLE_STACK_USER)
		take_stack(tail, &rest);
	if (fields & SAMPLED_CGROUP)
		tail->cgroup = find_cgroup(rest, attr);
	return !rest.failed;
}

struct record_trailer record_trailer_parse(const struct file_events *events,
					   const struct file_record *record)
{
	const uint64_t possible = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	struct record_trailer trailer = { file_events_of_trailer(events, record->body) };
	struct cursor rest = record->body;
	uint64_t fields = trailer.event && trailer.event->attr.sample_id_all
				  ? trailer.event->attr.sample_type & possible
				  : 0;

	cursor_take(&rest, cursor_left(&rest) - (size_t)__builtin_popcountll(fields) * WORD);
	take_task(&rest, fields, &trailer.pid, &trailer.tid);
	trailer.time_ns = take_if(&rest, fields, PERF_SAMPLE_TIME);
	return trailer;
}

bool map_fields_parse(struct map_fields *map, const struct file_record *record)
{
	struct cursor rest = record->body;

	*map = (struct map_fields){ 0 };
	take_task(&rest, PERF_SAMPLE_TID, &map->pid, &map->tid);
	map->start = cursor_next(&rest, uint64_t);
	map->length = cursor_next(&rest, uint64_t);
	map->file_offset = cursor_next(&rest, uint64_t);
	if (record->type == PERF_RECORD_MMAP2) {
		/* In place of the device and inode, which say nothing on another machine. */
		uint8_t size = (uint8_t)cursor_next(&rest, uint32_t);
		const uint8_t *id = cursor_take(&rest, BUILD_ID_MAX).at;

		cursor_take(&rest, 2 * sizeof(uint32_t));
		if (record->misc & MISC_MAP_HAS_BUILD_ID && !rest.failed) {
			map->build_id_size = MIN(size, BUILD_ID_MAX);
			memcpy(map->build_id, id, map->build_id_size);
		}
	}
	map->path = rest;
	return !rest.failed;
}

static void update_time(const struct file_event *event, uint64_t own_ns, uint64_t *time_ns)
{
	if (file_event_has(event, PERF_SAMPLE_TIME) && own_ns < TIME_MADE_UP_NS)
		*time_ns = own_ns;
}

/* Quicker than parsing the head, and it is done for every sample. */
static void update_sample_time(const struct file_events *events, struct cursor body,
			       uint64_t *time_ns)
{
	const struct file_event *event = file_events_of_sample(events, body);

	if (!event)
		return;
	take_if(&body, event->attr.sample_type, PERF_SAMPLE_IDENTIFIER);
	take_if(&body, event->attr.sample_type, PERF_SAMPLE_IP);
	take_if(&body, event->attr.sample_type, PERF_SAMPLE_TID);
	update_time(event, cursor_next(&body, uint64_t), time_ns);
}

bool record_order(const struct file_events *events, const struct file_record *record,
		  uint64_t *time_ns)
{
	const uint32_t side_band =
		1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_COMM |
		1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT | 1 << PERF_RECORD_KSYMBOL |
		1 << PERF_RECORD_LOST | 1 << PERF_RECORD_LOST_SAMPLES | 1 << PERF_RECORD_THROTTLE |
		1 << PERF_RECORD_UNTHROTTLE | 1 << FILE_RECORD_DEFERRED_CHAIN;

	if (record->type == PERF_RECORD_SAMPLE) {
		update_sample_time(events, record->body, time_ns);
		return true;
	}
	if (record->type > FILE_RECORD_LAST_OF_KERNEL || !(side_band >> record->type & 1))
		return false;
	struct record_trailer trailer = record_trailer_parse(events, record);

	if (trailer.event && trailer.event->attr.sample_id_all)
		update_time(trailer.event, trailer.time_ns, time_ns);
	return true;
}
