/* What the writers of profiles share. */
#pragma once

#include "samptop/query/traces.h"

/* The query's traces, and in `index` the place of the named event among theirs. NULL if that event
 * was not collected. */
struct traces *traces_for_event(struct timeline *timeline, const struct query *query,
				const char *event, size_t *index, struct error *err);

/* Rounds one of a series of estimates. What rounding takes from one is carried to the next, so the
 * whole numbers add up to the rounded total. `carry` begins as 0. */
uint64_t round_with_carry(double estimate, double *carry);
