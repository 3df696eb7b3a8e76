/* A diagnosis: all that `samptop report` says, in no format. The findings, where the time went, and
 * what could not be seen. */
#pragma once

#include "samptop/findings/findings.h"

/* The time of one of the user's own functions, with that of the libraries that it calls. */
struct time_row {
	const char *process;
	/* NULL where the time has no place in the code; the line also if it has several. */
	const char *function, *line;
	/* For running time, what most of it went to, such as `kernel: write` or `memcpy`; for
	 * waiting time, its Reason and what else is known. May be NULL. */
	const char *what;
	/* As in a finding. The share is of all running time, or of its own threads' time. */
	struct value time, share;
	unsigned thread_count;
};

/* The largest first. */
struct time_table {
	VEC(struct time_row) rows;
	/* All of the time, and the part of it that has no row. NAN if it was not collected. */
	double total, rest;
};

struct diagnosis {
	/* Borrowed, for a format that shows more. */
	struct timeline *timeline;
	const struct query *query;
	/* The caller sets these two. The name is as the user would type it, such as `a0::r3`. */
	const char *result_name;
	const struct strlist *source_dirs;

	uint64_t start_unix_ns;
	/* With several hosts: their mean time, and all their CPUs. */
	double seconds, busy_cpus;
	unsigned cpu_count, process_count, thread_count;
	/* The selected host's name, or "3 hosts"; and its run, which is NULL unless there is one.
	 */
	char *host;
	const struct run_info *machine;
	/* Where no timer was sampled, the event that running time is counted in; else NULL. */
	const char *untimed_event;
	/* It holds the texts of the rest too. */
	struct findings findings;
	struct time_table running, waiting;
	/* Parts of `running` and of `waiting`. NAN if unknown. */
	double kernel_ns, queued_ns;
	/* What could not be seen, and the remedy: a sentence each. */
	struct strlist unseen;
};

/* The query is as for findings_init(). Deinit it even after a failure. */
bool diagnosis_init(struct diagnosis *diagnosis, struct timeline *timeline,
		    const struct query *query, struct error *err);
void diagnosis_deinit(struct diagnosis *diagnosis);
