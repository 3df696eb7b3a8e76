/* Decides when to wake the resolver, by scanning the rings' new records without taking them.
 *
 *
 * Naming a second of samples at once costs far less than ten times a tenth, each with cold caches.
 * But what the resolver must read from /proc, it can read only while the task lives. */
#pragma once

#include "evlist.h"

enum { WAKEUP_THREADS = 1024 };

/* Starts zeroed. */
struct wakeup {
	/* Both hold threads by their ids' last bits. The resolver has been woken for these. */
	uint32_t known[WAKEUP_THREADS];
	/* One that was seen to fork has all that it needs from its parent. It may yet have moved to
	 * another cgroup, which matters once it has had a few samples. */
	struct forked_thread {
		uint32_t tid, samples_left;
	} forked[WAKEUP_THREADS];
	/* A new program's files are looked for as its samples reach them, which takes a while. */
	uint64_t new_code_until_ns;
};

enum wakeup_need {
	WAKEUP_NONE,
	/* There are many records, which should be counted and taken out of the rings. */
	WAKEUP_DRAIN,
	/* The resolver should have them too. */
	WAKEUP_RESOLVE,
};

/* With `selective`, a task's user or cgroup decides if it is watched at all, so no new one can
 * wait. */
enum wakeup_need wakeup_check(struct wakeup *wakeup, struct evlist *evlist, bool selective,
			      uint64_t now_ns);
