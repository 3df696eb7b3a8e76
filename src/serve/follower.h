/* Follows an activity's results as recorders write them, and hands on each interval once. */
#pragma once

#include "samptop/model/timeline.h"

struct follower;

/* Prometheus takes a counter that falls for one that began again at 0. So a follower either starts
 * with the activity's first interval, and a restart changes nothing; or, where results were deleted
 * or are too long to read at once, with the next. Fails if the results cannot be read. Borrows its
 * arguments. */
struct follower *follower_new(const char *folder, const char *activity, struct error *err);
void follower_free(struct follower *follower);

typedef void span_visitor(void *context, struct timeline *timeline, struct span span);

/* Visits what is new. Fails if a result could not be read, but goes on with the others. */
bool follower_poll(struct follower *follower, span_visitor *visit, void *context,
		   struct error *err);
/* Now, on the wall clock of the newest recording, which knows nothing of later changes to the
 * machine's. Safe from any thread. */
uint64_t follower_now_ns(const struct follower *follower);
