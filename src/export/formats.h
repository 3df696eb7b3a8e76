/* The writers behind export.h, and what they share. */
#pragma once

#include "samptop/export/export.h"
#include "samptop/query/traces.h"

void write_text_table(FILE *out, const struct table *table);
void write_csv(FILE *out, const struct table *table);
void write_json(FILE *out, const struct table *table);

bool write_folded(FILE *out, struct timeline *timeline, const struct query *query,
		  const char *event, struct error *err);
bool write_pprof(FILE *out, struct timeline *timeline, const struct query *query, const char *event,
		 struct error *err);

/* The query's traces, and in `index` the place of the named event among theirs. NULL if that event
 * was not collected. */
struct traces *traces_for_event(struct timeline *timeline, const struct query *query,
				const char *event, size_t *index, struct error *err);

/* Rounds one of a series of estimates. What rounding takes from one is carried to the next, so the
 * whole numbers add up to the rounded total. `carry` begins as 0. */
uint64_t round_with_carry(double estimate, double *carry);

static inline const char *name_or_unknown(const char *name)
{
	return name && *name ? name : "[unknown]";
}
