/* What the estimator finds out about a stretch of time as a whole: for how long each event and
 * channel was collected, and how well. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event_stats {
	uint64_t taken, lost, throttled;
	double sav;     /* the mean */
	double seconds; /* for which it was asked for */
	/* EVENT_SKIDS and EVENT_PRECISE, as far as it was sampled so at any time. */
	unsigned precision;
	/* The last reason why it was unknown on some CPUs or all, or NULL. A plan's text. */
	const char *problem;
};

struct channel_stats {
	/* For how long it was collected, and of that with stacks. Without any, it is unknown. */
	double seconds, stack_seconds;
	/* Integrals over that time: the share that was watched, and the events per sample. */
	double watched_seconds, sav_seconds;
	uint64_t taken, missed;
	/* At some time, accounts told what samples missed. */
	bool accounted;
	/* At some time, its ratio's events had no set in common. */
	bool apart;
};

struct span_stats {
	/* As many as the schema has. */
	struct event_stats *events;
	struct channel_stats *channels;
	/* At some time, sets took turns. */
	bool rotated;
	/* The event that stands for running time: the plans' reference, or if they have had
	 * different ones, the timer. `timer` is the newest plan's. */
	int reference, timer;
	bool has_reference, mixes_references;
};
