/* Sampling without the right to whole CPUs: attaches an evlist to the user's own threads.
 *
 * A thread's descendants inherit its events, so only other threads must be looked for. */
#pragma once

#include "evlist.h"
#include "samptop/model/target.h"

struct attach_state {
	/* A bit per thread id: its events were opened, or inherited. */
	uint64_t *attached;
	/* Seen in the last search, and to be attached unless a FORK record shows that they
	 * have inherited events. */
	VEC(pid_t) found;
	/* Processes that were just attached, and may have started threads meanwhile. */
	VEC(pid_t) fresh;
	/* Threads that the limit on descriptors left out of the last search. */
	size_t left_out;
};

void attach_init(struct attach_state *attach);
/* Takes a zeroed one too. */
void attach_deinit(struct attach_state *attach);
void attach_mark(struct attach_state *attach, uint32_t tid, bool attached);

/* Lists the target's threads that are not attached. `earlier` may be NULL, or the state of the
 * evlist before, which remembers the descendants that have lost their parents. */
void attach_search(struct attach_state *attach, const struct attach_state *earlier,
		   const struct target *target, const struct kernel *kernel);
/* Fails if an event does not open for another reason than that its thread is gone or not ours. */
bool attach_found(struct attach_state *attach, struct evlist *evlist, struct error *err);
/* Fails if the target names what only root may sample. */
bool attach_check_target(const struct target *target, const struct perf_api *perf,
			 struct error *err);
