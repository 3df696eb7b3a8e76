/* Trends: each row's rate over the last few stretches of time. A stretch is queried once, and only
 * when there is nothing more urgent to do. A zeroed trend is empty. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/query/report.h"
#include "window.h"

enum { TREND_STEPS = 10 };

struct trend_step {
	struct span span;
	/* How far it has been queried. The newest step grows, and then only the rest is. */
	uint64_t loaded_ns;
	struct keyset rates; /* by row identity */
};

struct trend {
	/* Oldest first. Those before the timeline's start have empty spans. */
	struct trend_step steps[TREND_STEPS];
};

/* Not for a long window or very many rows, where querying a step would hold up a key. */
bool trend_is_affordable(const struct window *window, size_t row_count);
/* Forgets everything: for when rows or event change. */
void trend_clear(struct trend *trend);
/* Makes the steps end with the window, and keeps those that it already has. */
void trend_aim(struct trend *trend, const struct window *window);
bool trend_is_loaded(const struct trend *trend);
/* Queries one missing step. The query's span is not used. */
void trend_load_step(struct trend *trend, struct timeline *timeline, const struct query *query,
		     const char *event);
/* A row's rates as shares of its highest. */
void trend_shares(const struct trend *trend, uint64_t identity, double shares[TREND_STEPS]);
