/* The events that a recording was made with, and the ids by which its records name them. */
#pragma once

#include "perf_format.h"
#include "samptop/base/error.h"
#include "samptop/base/keyset.h"
#include "samptop/base/vec.h"

enum { MAX_FILE_EVENTS = 8192, MAX_EVENT_IDS = 1 << 22, MAX_EVENT_NAME = 256 };

struct file_event {
	/* Zero where the file's is shorter. */
	struct perf_event_attr attr;
	/* NULL if the file gives none. */
	char *name;
	/* The index of its group's leader, which may be its own. */
	uint32_t leader;

	/* What its samples showed. */
	uint64_t samples;
	bool with_idle;
	/* Its counter was read with its times; and those showed that it was not always running. */
	bool times_read, was_off;

	/* In the plan, or -1 if it is left out. */
	int lane;
};

struct file_events {
	VEC(struct file_event) list;
	struct keyset ids;
	/* Where records have their id, in words from a sample's start and from any other's end; or
	 * -1. All events agree in that. */
	int sample_id_at, trailer_id_at;
};

void file_events_init(struct file_events *events);
void file_events_deinit(struct file_events *events);

/* Fails if its samples could be misread. */
bool file_events_add(struct file_events *events, struct cursor attr, struct error *err);
/* Gives the ids that fill a cursor to an event. */
bool file_events_add_ids(struct file_events *events, size_t event, struct cursor ids,
			 struct error *err);
/* Takes the text that a cursor begins with, unless that is empty. */
void file_event_set_name(struct file_event *event, struct cursor text);

/* Each may give NULL. */
struct file_event *file_events_find(const struct file_events *events, uint64_t id);
struct file_event *file_events_of_sample(const struct file_events *events, struct cursor body);
/* That of any other record of the kernel's. What perf made up has none, and gets the first. */
struct file_event *file_events_of_trailer(const struct file_events *events, struct cursor body);

static inline bool file_event_has(const struct file_event *event, uint64_t field)
{
	return event->attr.sample_type & field;
}

/* Whether its samples tell their events by reading counters, rather than by their period. */
static inline bool file_event_reads_counters(const struct file_event *event)
{
	return file_event_has(event, PERF_SAMPLE_READ) && event->attr.read_format & PERF_FORMAT_ID;
}

static inline bool file_event_is_timer(const struct file_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

static inline bool file_event_is_hardware(const struct file_event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE && event->attr.type != PERF_TYPE_TRACEPOINT &&
	       event->attr.type != PERF_TYPE_BREAKPOINT;
}

/* What a sample stands for if it does not say. */
uint64_t file_event_period(const struct file_event *event);
