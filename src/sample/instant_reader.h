/* One CPU's ring of instant samples, and the thread that each of them wakes there. As that takes
 * the CPU from the sampled thread, it finds the thread standing still. */
#pragma once

#include "ring.h"
#include "samptop/model/instant_source.h"

struct instant_reader;

/* NULL if there is no room for its ring. */
struct instant_reader *instant_reader_new(const struct perf_api *perf, int cpu,
					  struct instant_handler handler);
void instant_reader_free(struct instant_reader *reader);
/* Whether it has real-time priority. If not, its events should tell of context switches. */
bool instant_reader_is_realtime(const struct instant_reader *reader);
/* Opens the plan's event number `event` on the reader's CPU, for a thread or with -1 for all.
 * Returns a descriptor for the caller to close, or a negative errno. */
int instant_reader_open(struct instant_reader *reader, const struct perf_event_attr *attr,
			pid_t tid, unsigned event);
