/* Finds the events that mean different things in different runs, and so must not be added up. What
 * `cache-misses` or `r01c2` counts depends on the CPU's model. */
#pragma once

#include "samptop/model/timeline.h"

struct seen_event {
	const char *name;
	/* The first run that collected it, and one in which it means something else. */
	struct run_info first, other;
	bool unlike;
};

/* Zeroed, it is empty. It borrows the strings of the plans and runs that it was given. */
struct unlike_events {
	struct seen_event *items;
	size_t count, capacity;
};

void unlike_events_add(struct unlike_events *events, const struct plan *plan,
		       const struct run_info *run);
bool unlike_events_have(const struct unlike_events *events, const char *name);
/* Appends a sentence for the user, if there are any. */
void unlike_events_tell(const struct unlike_events *events, struct strlist *out);
void unlike_events_deinit(struct unlike_events *events);
