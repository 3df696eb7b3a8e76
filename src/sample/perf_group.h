/* Controls open groups: turns them on and off, reads them, and changes their periods. */
#pragma once

#include "evlist.h"

/* Does nothing on a CPU that lacks the group. */
void perf_group_switch(struct evlist *evlist, struct evlist_cpu *cpu, unsigned group, bool on);
/* Reads a group's times, counts and losses from the kernel. */
void perf_group_read(struct evlist *evlist, struct evlist_cpu *cpu, unsigned index);
/* Reads the counts and losses of all groups, and leaves their times to the next reading. */
void perf_group_read_counts(struct evlist *evlist);
/* Gives all groups these SAVs. Only for whole CPUs: it does not reach inherited events. */
void perf_group_set_periods(struct evlist *evlist, const uint64_t *savs);
/* How long a group has been on, up to a time that is not before it last went off. */
uint64_t group_clock_total_ns(const struct group_clock *clock, uint64_t until_ns);
