/* What the writers of profiles share. */
#pragma once

#include "samptop/query/traces.h"

/* The place of the named event, or for NULL of the reference. Fails if it was not collected. */
bool profile_find_event(const struct report_summary *summary, const char *name, size_t *index,
			struct error *err);

/* Rounds one of a series of estimates. What rounding takes from one is carried to the next, so the
 * whole numbers add up to the rounded total. `carry` begins as 0. */
uint64_t round_with_carry(double estimate, double *carry);
