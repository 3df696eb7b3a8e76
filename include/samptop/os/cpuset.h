/* Sets of CPUs, as the kernel and users write them: `0-3,8`. */
#pragma once

#include <stdint.h>

#include "samptop/base/error.h"

enum { CPUSET_MAX = 8192 };

struct cpuset {
	uint64_t bits[CPUSET_MAX / 64];
};

/* Empty text is the empty set. */
bool cpuset_parse(struct cpuset *cpus, const char *text);
bool cpuset_read_online(struct cpuset *cpus, const char *sys, struct error *err);
char *cpuset_format(const struct cpuset *cpus);
void cpuset_add(struct cpuset *cpus, int cpu);
/* Keeps only the CPUs that are also in `other`. */
void cpuset_intersect(struct cpuset *cpus, const struct cpuset *other);
void cpuset_subtract(struct cpuset *cpus, const struct cpuset *other);
bool cpuset_has(const struct cpuset *cpus, int cpu);
unsigned cpuset_count(const struct cpuset *cpus);
/* The lowest CPU above `cpu`, or -1. Start from -1. */
int cpuset_next(const struct cpuset *cpus, int cpu);
