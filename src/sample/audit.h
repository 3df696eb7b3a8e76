/* Compares each event's samples, times their periods, with what its counters counted. */
#pragma once

#include "evlist.h"

/* What was found for one event of late. Older intervals count less. */
struct event_audit {
	double counted;
	/* Events that no sample, loss or unfinished period stands for; negative for too many
	 * samples. */
	double unexplained;
};

/* Starts zeroed. */
struct audit {
	struct event_audit events[PLAN_MAX_EVENTS];
};

/* Takes each interval of an evlist on whole CPUs, once it is complete. `end_ns` is on the kernel's
 * clock. */
void audit_interval(struct audit *audit, struct evlist *evlist, uint64_t end_ns);
/* Whether an event's samples are clearly off. */
bool audit_doubts(const struct audit *audit, const struct evlist *evlist, size_t event);
/* Adds notes for the events that are off, and withdraws them for those that are right again. */
void audit_update_notes(const struct audit *audit, struct evlist *evlist);
