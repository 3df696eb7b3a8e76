/* The lookout: a glance at the rings, to see whether their records can wait for the interval's end.
 *
 * Naming a second of samples at once costs far less than ten times a tenth, each with cold caches.
 * But what the resolver must read from /proc, it can read only while the task lives. */
#pragma once

#include "rig.h"

enum { LOOKOUT_THREADS = 1024 };

/* Zeroed, it knows nobody. */
struct lookout {
	/* Both hold threads by their ids' last bits. The resolver has had a look at these. */
	uint32_t known[LOOKOUT_THREADS];
	/* One that was seen to fork has all that it needs from its parent. It may yet have moved to
	 * another cgroup, which matters once it has had a few samples. */
	struct newborn {
		uint32_t tid, samples_left;
	} newborn[LOOKOUT_THREADS];
	/* A new program's files are looked for as its samples reach them, which takes a while. */
	uint64_t alert_until_ns;
};

enum urgency {
	URGENCY_NONE,
	/* There are many records, which should be counted and taken out of the rings. */
	URGENCY_DRAIN,
	/* The resolver should have them too. */
	URGENCY_RESOLVE,
};

/* With `selective`, a task's user or cgroup decides if it is watched at all, so no new one can
 * wait. */
enum urgency lookout_look(struct lookout *lookout, struct rig *rig, bool selective,
			  uint64_t now_ns);
