/* Finds out by trying whether events can share the counters. The kernel checks a group against an
 * empty PMU only, so one that opens may still never run. */
#pragma once

#include "perf_api.h"

enum fit_result {
	FIT_RUNS,
	/* It opens, but others hold the counters that it needs. */
	FIT_STARVES,
	FIT_REFUSED,
};

struct fit_test {
	/* A whole CPU, or -1 for the calling thread. */
	int cpu;
	/* The first leads. */
	struct perf_event_attr attrs[PLAN_MAX_EVENTS];
	size_t count;

	/* What came of it: the errno of a refusal, and whether the leader ran without counting. */
	int refusal;
	bool silent;
};

enum fit_result fit_test_run(struct fit_test *test, const struct perf_api *perf);
/* How many general counters a set can really use now; 0 without a PMU. */
unsigned fit_test_count_counters(const struct perf_api *perf);
