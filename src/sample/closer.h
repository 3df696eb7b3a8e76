/* Closes descriptors on a thread of its own. Closing the last one of a tracepoint blocks for some
 * 60 ms, during which no tracepoint opens. */
#pragma once

#include <pthread.h>

#include "host.h"

struct closer {
	const struct host *host;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	bool started, ending;
	uint64_t not_before_ns;
	VEC(int) fds;
};

void closer_init(struct closer *closer, const struct host *host);
/* Waits until all are closed. */
void closer_deinit(struct closer *closer);
void closer_add(struct closer *closer, int fd);
/* Closes nothing for a moment, because events are about to be opened. */
void closer_hold_off(struct closer *closer);
