/* Finds the fields of the kernel's records, which differ from event to event. Cursors point into
 * the record. */
#pragma once

#include "file_events.h"
#include "samptop/model/interval.h"
#include "samptop/model/record.h"

/* The fields that have a fixed place. Those that it lacks are 0; or for its task, UINT32_MAX. */
struct sample_head {
	struct file_event *event;
	uint64_t ip, time_ns, period;
	uint32_t pid, tid, cpu;
	struct cursor rest;
};

/* False if the record is too short, or of no known event. */
bool sample_head_parse(struct sample_head *head, const struct file_events *events,
		       const struct file_record *record);

/* One that an interval can hold. */
static inline uint16_t sample_cpu(const struct sample_head *head)
{
	return head->cpu < CPU_NONE ? (uint16_t)head->cpu : 0;
}

/* The counters that a sample read. */
struct counter_values {
	uint64_t format;
	/* Both are 0 if the format lacks either. */
	uint64_t enabled_ns, running_ns;
	struct cursor values;
};

/* Takes the next one, if there is any. */
bool counter_values_next(struct counter_values *counters, uint64_t *value, uint64_t *id);

/* The other fields that samptop has a use for. Those that it lacks are empty. */
struct sample_tail {
	struct counter_values counters;
	struct cursor chain;
	/* Each is three words: from, to and flags. */
	struct cursor branches;
	/* Those of the event's mask. */
	struct cursor registers;
	bool runs_32_bit;
	struct cursor stack;
	uint64_t cgroup;
};

bool sample_tail_parse(struct sample_tail *tail, const struct sample_head *head);

/* What ends the kernel's other records. Fields that it lacks are as in a sample's head. */
struct record_trailer {
	struct file_event *event;
	uint64_t time_ns;
	uint32_t pid, tid;
};

struct record_trailer record_trailer_parse(const struct file_events *events,
					   const struct file_record *record);

/* MMAP or MMAP2. */
struct map_fields {
	uint32_t pid, tid;
	uint64_t start, length, file_offset;
	uint8_t build_id[BUILD_ID_MAX], build_id_size;
	/* Begins with the path. */
	struct cursor path;
};

bool map_fields_parse(struct map_fields *map, const struct file_record *record);

/* perf gives this time and later ones to samples that it makes up after the recording. */
#define TIME_MADE_UP_NS (UINT64_C(1) << 62)

/* Whether it is one that the resolver or the intervals need, in the order of time. If so, updates
 * `time_ns` where the record has a time. */
bool record_order(const struct file_events *events, const struct file_record *record,
		  uint64_t *time_ns);
