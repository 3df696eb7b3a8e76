/* Trends: each row's rate over the last few steps of time, up to the window's end. */
#pragma once

#include "query_job.h"
#include "samptop/base/keyset.h"
#include "samptop/present/grid_text.h"
#include "window.h"

struct trend_step {
	struct span span;
	uint64_t recorded_ns;
	/* Each row's rate, by its identity. */
	struct keyset rates;
	/* An earlier trend has it, so it is not queried. */
	bool inherited;
};

struct trend {
	struct query_job base;
	/* The spelling of a count, or of a rate such as %CPU. */
	char *column;
	/* Oldest first. Those before the timeline's start have empty spans. */
	struct trend_step steps[TREND_STEPS];
};

/* A job for the rows of `query`, over the intervals that `window` knows. `earlier` may be NULL.
 * Otherwise it is done and of the same rows and column, and must be passed to trend_inherit() once
 * the job is done. */
struct trend *trend_new(struct timeline *timeline, const struct query *query, const char *column,
			const struct window *window, const struct trend *earlier);
/* Takes the steps that the two have in common. */
void trend_inherit(struct trend *trend, struct trend *earlier);
/* A row's rates as shares of its highest. */
void trend_shares(const struct trend *trend, uint64_t identity, double shares[TREND_STEPS]);
