/* Follows a scan from one run to the next. It keeps the hosts' times, and finds the events that
 * would be added up across CPUs which count them differently. */
#pragma once

#include "samptop/estimate/estimator.h"
#include "samptop/model/unlike_events.h"
#include "scan.h"

/* Set the first four, and zero the rest. */
struct run_walk {
	struct scan *scan;
	const struct timeline *timeline;
	struct estimator *estimator;
	/* No row has samples of two hosts. */
	bool by_host;

	/* The last intervals within the span: of one run, and without a gap. */
	struct span stretch;
	uint32_t run, host;
	unsigned cpu_count;
	/* The plan and run that `all` and `in_rows` have last been told of. */
	const struct plan *told_plan;
	uint32_t told_run;
	struct unlike_events all, in_rows;
};

/* For each interval, before the estimator gets it. Returns whether it is in the span, and of a host
 * that the conditions select. */
bool run_walk_add(struct run_walk *walk, const struct interval *interval);
/* After the last, and before the estimator is finished. */
void run_walk_finish(struct run_walk *walk);
