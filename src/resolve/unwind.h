/* The unwinder: finds the user functions that a sampled thread was in. */
#pragma once

#include "rules.h"

enum { TRACE_MAX_FRAMES = 256 };

struct trace {
	uint32_t functions[TRACE_MAX_FRAMES]; /* innermost first */
	size_t count;
	/* It reaches the start of the thread. If not, it ends at the last frame that is sure. */
	bool whole;
};

struct unwinder {
	struct locator *locator;
	struct rules *rules;
};

void unwind(const struct unwinder *unwinder, const struct record_sample *sample,
	    struct thread *thread, struct trace *trace);
