/* The unwinder: finds the user functions that a sampled thread was in. */
#pragma once

#include "locator.h"

enum { TRACE_MAX_FRAMES = 256 };

struct trace {
	uint32_t functions[TRACE_MAX_FRAMES]; /* innermost first */
	size_t count;
	/* It reaches the start of the thread. If not, it ends at the last frame that is sure. */
	bool whole;
};

struct unwinder;

struct unwinder *unwinder_new(struct locator *locator);
void unwinder_free(struct unwinder *unwinder);
/* Goes with locator_use_names(). */
void unwinder_use_names(struct unwinder *unwinder, const struct names *names);
/* Call once an interval: closes the unwind tables that are not in use. */
void unwinder_tidy(struct unwinder *unwinder);

void unwinder_trace(struct unwinder *unwinder, const struct record_sample *sample,
		    struct thread *thread, struct trace *trace);
