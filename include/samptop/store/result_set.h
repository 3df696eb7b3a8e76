/* Any number of results as one timeline, each at its place on the wall clock: an activity's, or a
 * fleet's. Only those being read are open. Time that two of them hold counts once. */
#pragma once

#include "samptop/model/timeline.h"

struct result_set;

struct result_set *result_set_new(void);
void result_set_free(struct result_set *set);
/* Adds what the result holds by now. Of a finished one it reads only the ends. Unless `fd` is -1,
 * the set takes it, and keeps it open for the sake of `path`. */
void result_set_add(struct result_set *set, const char *name, const char *path, int fd);
/* Ends the adding. Fails if no result could be read; otherwise those that could not are left out,
 * with a warning. */
bool result_set_finish(struct result_set *set, struct error *err);

/* The rest is for a finished set. */
struct timeline *result_set_timeline(struct result_set *set);
size_t result_set_count(const struct result_set *set);
/* From now on the timeline has only the intervals of this span. Not while it is being read. */
void result_set_limit(struct result_set *set, struct span span);
/* The lengths of the results' parts in a span, added up. */
uint64_t result_set_length(const struct result_set *set, struct span span);
/* The name and span of the nearest result that begins after `time_ns`, or with a negative `step`
 * ends by then. NULL if there is none. */
const char *result_set_neighbour(const struct result_set *set, uint64_t time_ns, int step,
				 struct span *span);
/* Appends a few lines on what is left out, and on the damage met so far. Reading may find more. */
void result_set_warnings(struct result_set *set, struct strlist *out);
