/* --snapshot-when: saves the window in which some row passes a value, and a little of what
 * follows. It saves again only after all rows fell back, and the gap has gone by. */
#pragma once

#include "options.h"
#include "saver.h"

/* How much is saved after the window that passed the value. */
#define SPIKE_AFTERMATH_NS UINT64_C(2000000000)

struct spike;

/* `preview` has the events that will be collected, to check the condition against. */
struct spike *spike_new(const struct options *options, struct timeline *preview, struct error *err);
void spike_free(struct spike *spike);
/* Call it after each new interval of the timeline. */
void spike_watch(struct spike *spike, struct timeline *timeline, struct saver *saver);
/* Saves a spike whose aftermath was cut short. */
void spike_finish(struct spike *spike, struct saver *saver);
