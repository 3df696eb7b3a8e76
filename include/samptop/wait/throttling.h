/* For how long each process's cgroup was throttled, interval by interval. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/os/cpu_limit.h"

struct watched_limit {
	char *cgroup;
	struct cpu_limit limit;
	uint64_t throttled_ns;
	uint32_t used_at; /* an interval */
};

struct throttling {
	const char *proc;
	VEC(struct watched_limit) limits;
	/* The answers of this interval, by pid. */
	struct keyset processes;
	uint32_t interval;
};

void throttling_init(struct throttling *throttling, const char *proc);
void throttling_deinit(struct throttling *throttling);
/* Reads the cgroups that were asked about lately. */
void throttling_end_interval(struct throttling *throttling);
/* In the interval that has ended. 0 for a cgroup that has not been asked about before. */
uint64_t throttling_of(struct throttling *throttling, uint32_t pid, uint32_t tid);
