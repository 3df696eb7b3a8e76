/* Sampling without the right to whole CPUs: attaches a rig to the user's own threads.
 *
 * A thread's events pass to its offspring, so only those of other ancestry must be looked for. */
#pragma once

#include "rig.h"
#include "samptop/model/target.h"

struct threads {
	/* A bit per thread id: its events were opened, or inherited. */
	uint64_t *covered;
	/* Seen in the last search, and to be attached unless a FORK record covers them first. */
	VEC(pid_t) found;
	/* Processes that were just attached, and may have started threads meanwhile. */
	VEC(pid_t) fresh;
	/* Threads that the limit on descriptors left out of the last search. */
	size_t left_out;
};

void threads_init(struct threads *threads);
/* Takes a zeroed one too. */
void threads_deinit(struct threads *threads);
void threads_cover(struct threads *threads, uint32_t tid, bool covered);

/* Lists the target's threads that are not covered. `earlier` may be NULL, or those of the rig
 * before, which remembers the descendants that have lost their parents. */
void threads_search(struct threads *threads, const struct threads *earlier,
		    const struct target *target, const struct kernel *kernel);
/* Fails if an event does not open for another reason than that its thread is gone or not ours. */
bool threads_attach(struct threads *threads, struct rig *rig, struct error *err);
/* Fails if the target names what only root may sample. */
bool threads_check_target(const struct target *target, const struct host *host, struct error *err);
