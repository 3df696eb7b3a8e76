/* A sink: something that gets each interval of a running collection. */
#pragma once

#include "samptop/model/interval.h"

struct sink {
	/* Runs on the resolver's thread, so slow work belongs on another. Takes a reference to keep
	 * the interval. */
	void (*add)(void *context, struct interval *interval);
	/* After the last interval, on the thread that stops the collection. May be NULL. */
	void (*end)(void *context);
	void *context;
};
