/* The counters of /metrics: a bounded set of series, and their text in Prometheus's format. Safe
 * from any thread. */
#pragma once

#include <stdint.h>

#include "samptop/base/strings.h"

enum counter_family {
	COUNTER_CPU,      /* cgroup, process */
	COUNTER_EVENTS,   /* event, cgroup, process */
	COUNTER_WAITS,    /* reason, cgroup, process */
	COUNTER_LOST,     /* no labels */
	COUNTER_FUNCTION, /* process, module, function */
	COUNTER_FAMILY_COUNT,
};

enum { COUNTER_MAX_LABELS = 3, COUNTER_MAX_SERIES = 2000 };

struct increase {
	enum counter_family family;
	/* Safe text, or NULL for unknown. */
	const char *labels[COUNTER_MAX_LABELS];
	double amount;
	/* The share of one thread's time that it came from. The fuller a family is, the more of
	 * that a new series needs; what gets none counts as `other`. */
	double share;
	/* On any steady clock. */
	uint64_t time_ns;
};

struct counters;

struct counters *counters_new(void);
void counters_free(struct counters *counters);
/* Passes over an amount that is unknown or not positive. */
void counters_add(struct counters *counters, const struct increase *increase);

/* How far a reader has come. Zeroed, it is at the start. */
struct counters_position {
	unsigned family, line;
};

/* Appends the next line or two. False at the end. Readers thus need no copy of the series. */
bool counters_write_next(struct counters *counters, struct counters_position *position,
			 struct strbuf *out);
