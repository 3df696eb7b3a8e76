/* Finds out by trying whether events can share the counters. The kernel checks a group against an
 * empty PMU only, so one that opens may still never run. */
#pragma once

#include "host.h"

enum verdict {
	VERDICT_RUNS,
	/* It opens, but others hold the counters that it needs. */
	VERDICT_STARVES,
	VERDICT_REFUSED,
};

struct trial {
	/* A whole CPU, or -1 for the calling thread. */
	int cpu;
	/* The first leads. */
	struct perf_event_attr attrs[PLAN_MAX_EVENTS];
	size_t count;

	/* What came of it: the errno of a refusal, and whether the leader ran without counting. */
	int refusal;
	bool silent;
};

enum verdict trial_run(struct trial *trial, const struct host *host);
