/* Findings: sentences that say why something is slow, the weightiest first. */
#pragma once

#include "samptop/base/intern.h"
#include "samptop/estimate/value.h"
#include "samptop/query/query.h"

enum finding_kind {
	FINDING_HOT,
	FINDING_KERNEL,
	FINDING_RATIO,
	FINDING_LOCK,
	FINDING_DEADLOCK,
	FINDING_DISK,
	FINDING_NETWORK,
	FINDING_RUN_QUEUE,
	FINDING_THROTTLED,
	FINDING_STEAL,
	FINDING_SERIAL,
	FINDING_BLIND,
};

/* `hot`, `run-queue`. */
const char *finding_kind_name(enum finding_kind kind);

/* The table that shows what a finding says. */
struct finding_evidence {
	unsigned keys;
	enum thread_time time;
	enum kernel_mode kernel;
	struct strlist where;
	/* The Function of the row to look at; NULL for the first. */
	const char *row;
};

/* All its texts are safe. */
struct finding {
	enum finding_kind kind;
	/* One sentence. What matters most comes first, and what to try last. */
	char *text;
	/* The process's name, and the user's own function, with its `file:line`. NULL if it has
	 * none, or if that is unknown. */
	const char *process, *function, *line;
	/* The thread time that it explains, in nanoseconds; and the share, from 0 to 1, that the
	 * sentence gives. Where no timer was sampled, the time counts the reference event. */
	struct value time, share;
	struct finding_evidence evidence;
};

/* Zeroed, there are none. They outlive their timeline. */
struct findings {
	struct finding *items;
	size_t count, capacity;
	/* What they point to. */
	struct intern texts;
};

void findings_deinit(struct findings *findings);

/* "850 ms", "4.2 s"; or if an event stands for time, "1.2G cycles". The caller frees it. */
char *finding_format_time(const char *untimed_event, double time);

/* Remembers whose code each function is, which is slow to tell. For one thread at a time. */
struct code_owners *code_owners_new(void);
void code_owners_free(struct code_owners *owners);

/* Of the query it takes the span, the conditions, the interpreter mode, the ratios,
 * `lacking_lines` and `cancelled`. Fails as report_new() does. */
bool findings_init(struct findings *findings, struct timeline *timeline, const struct query *query,
		   struct code_owners *owners, struct error *err);
