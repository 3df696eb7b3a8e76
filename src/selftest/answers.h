/* The known answers: what each ratio and its events must show under a load. */
#pragma once

#include <stddef.h>

#include "samptop/os/known_load.h"

enum answer_quantity {
	/* Ends a list. */
	QUANTITY_NONE,
	QUANTITY_TIME,
	QUANTITY_CYCLES,
	QUANTITY_INSTRUCTIONS,
	QUANTITY_BRANCHES,
	QUANTITY_BRANCH_MISSES,
	QUANTITY_CACHE_MISSES,
	QUANTITY_TLB_MISSES,
	QUANTITY_PAGE_FAULTS,
	/* No value is expected, only a range. */
	QUANTITY_PERCENT,
};

/* One of the events in a ratio's formula, or the ratio, by what it divides by. */
enum answer_subject {
	FIRST_EVENT,
	SECOND_EVENT,
	RATIO_PER_INSTRUCTION,
	RATIO_PER_1000_INSTRUCTIONS,
	RATIO_PER_100_BRANCHES,
	RATIO_PER_MS,
	RATIO_AS_IT_IS,
};

struct known_answer {
	enum answer_quantity quantity;
	enum answer_subject subject;
	enum known_load_kind load;
	/* What a healthy machine may give: as multiples of the expected value or, where none or 0
	 * is expected, for each step. */
	double least, most;
};

enum { TOPIC_MAX_ANSWERS = 5, TOPIC_COUNT = 12 };

struct selftest_topic {
	/* The first of these that a core has is tested. */
	const char *ratios[3];
	struct known_answer answers[TOPIC_MAX_ANSWERS + 1];
	/* It has too many events for the small sets of the rotated run. */
	bool only_alone;
};

/* The first needs no PMU. */
extern const struct selftest_topic selftest_topics[TOPIC_COUNT];

/* What one step of a load causes; time is in shares of the step's. NAN if it isn't known. */
double answer_per_step(enum answer_quantity quantity, enum known_load_kind load);
/* What turns a count for each step into the answer's subject. */
double answer_scale(const struct known_answer *answer, double step_ns);
