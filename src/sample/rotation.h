/* Rotation: which set has the counters of each CPU, and for how long.
 *
 * Each CPU goes through its sets in rounds, each in an order of its own, and slices vary in
 * length, so that no periodic work can keep in step with them. */
#pragma once

#include "evlist.h"
#include "samptop/base/rng.h"

struct rotation {
	struct rng rng;
	/* What it takes to turn all CPUs once. */
	uint64_t cost_ns;
	/* When the slice ends; UINT64_MAX if no CPU has more than one set. */
	uint64_t due_ns;
};

/* Turns on the lanes that never rotate, and a set on each CPU. */
void rotation_start(struct rotation *rotation, struct evlist *evlist);
void rotation_turn(struct rotation *rotation, struct evlist *evlist);
/* Frees the counters. The lanes that never rotate go on. */
void rotation_stop(struct rotation *rotation, struct evlist *evlist);
