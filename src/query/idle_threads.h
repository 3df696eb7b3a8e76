/* Idle threads: those that did not run in a span, and waited for neither a lock nor a disk. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/query/query.h"

struct idle_threads {
	/* The host and tid of all others. */
	struct keyset busy;
};

/* Takes a pass over the span. */
void idle_threads_init(struct idle_threads *idle, struct timeline *timeline, struct span span,
		       const atomic_bool *cancelled);
/* Also for a zeroed one. */
void idle_threads_deinit(struct idle_threads *idle);

static inline bool idle_threads_have(const struct idle_threads *idle, uint32_t host, uint32_t tid)
{
	return keyset_find(&idle->busy, (uint32_t[]){ host, tid }) == KEYSET_NONE;
}
