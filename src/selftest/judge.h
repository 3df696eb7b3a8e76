/* Compares what a report says of a load with the known answer. */
#pragma once

#include "answers.h"
#include "samptop/query/report.h"
#include "samptop/selftest/verdicts.h"

/* What a load really did while it was sampled. */
struct load_total {
	double steps, cpu_ns;
};

/* Fills in a check that has its name, and is unavailable so far. The report has a row for each
 * function. */
void judge_answer(struct selftest_check *check, const struct known_answer *answer,
		  const struct load_total *total, const struct report *report);
