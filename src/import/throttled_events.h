/* Works out how many events went by while the kernel throttled an event, from the pace of the
 * thread's samples just before. */
#pragma once

#include "record_fields.h"

struct throttled_events {
	struct keyset paces, throttled;
};

void throttled_events_init(struct throttled_events *throttling);
void throttled_events_deinit(struct throttled_events *throttling);
void throttled_events_note_sample(struct throttled_events *throttling,
				  const struct record_sample *sample);
/* Takes a THROTTLE or UNTHROTTLE record. Returns the events that were missed, and their lane. */
double throttled_events_take(struct throttled_events *throttling, const struct file_events *events,
			     const struct file_record *record, int *lane);
