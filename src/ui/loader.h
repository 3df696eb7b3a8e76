/* Decides when the view is loaded. A change by the user cancels whatever was loading, and takes the
 * old rows off the screen. A refresh leaves them there, with their time, until its own arrive. */
#pragma once

#include "screen.h"

#define NEVER UINT64_MAX

/* Zeroed, it is idle. Times are on CLOCK_MONOTONIC. */
struct loader {
	/* The load that is under way. It began, or the last one did, at `started_ns`. */
	struct view_load *next;
	uint64_t started_ns;
	bool asked_for_lines;
	/* What the shown load's query took. */
	uint64_t cpu_ns;
	/* From loader_update(): a job is running; and when to call again if none wakes the loop. */
	bool busy;
	uint64_t wake_ns;
};

/* Takes in new intervals and finished jobs, and starts the jobs that are due. */
void loader_update(struct loader *loader, struct screen *screen);
/* Discards every job that reads the timeline, but for the baseline's, and what they loaded. */
void loader_clear(struct loader *loader, struct screen *screen);
/* The time between refreshes of a window of this length, if each takes so much CPU time. */
uint64_t refresh_period_ns(uint64_t least_ns, uint64_t length_ns, uint64_t cpu_ns);
