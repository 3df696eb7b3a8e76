/* A baseline: a window that is kept for comparing, after history or its result has moved on. */
#pragma once

#include "samptop/store/history.h"
#include "worker.h"

/* A job that copies the span. Later jobs can query `history` without waiting for it. */
struct baseline {
	struct worker_job job;
	struct timeline *source;
	struct span span;
	char *title;
	/* How much of the span is no gap. For the caller to set. */
	uint64_t recorded_ns;
	/* It is all of a result. */
	bool whole;
	struct history *history;
	/* Once it is done: why it is of no use, or NULL. */
	const char *problem;
	/* Those of its intervals, until their source lines have been asked for. */
	VEC(struct names *) names;
};

struct baseline *baseline_new(struct timeline *source, struct span span, const char *title,
			      bool whole);
