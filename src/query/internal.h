/* The inside of a report, and the steps in which one is made. */
#pragma once

#include "naming.h"
#include "samptop/query/calls.h"

struct report {
	struct schema schema;
	struct conditions conditions;
	/* By event: those that the conditions select, or else all but the auxiliary ones. */
	bool *selected_events;
	/* A bit for each key that the rows have. */
	unsigned keys;
	/* The query's span, less what the timeline did not have when the schema was made. */
	struct span span;
	/* Callees were counted; and every measure includes them unasked, as in a call graph. */
	bool has_totals, inclusive;
	/* The kernel could not be sampled, so what happened there is unknown. */
	bool user_only;

	/* Zeroed, except while the report is filled. */
	struct sieve sieve;
	struct report_summary summary;
	struct plan *newest_plan;
	struct rows rows;
	/* The rows that are shown, in their current order; and as they were first sorted. */
	VEC(uint32_t) order;
	uint32_t *first_order;
	/* By row, for a tree of calls; else NULL. */
	struct call_node *nodes;
	double highlighted_share;
	/* By event and part, samples times their SAV: the wholes of %Total and %Selection. */
	double (*all_events)[PART_COUNT];
	double (*selection_events)[PART_COUNT];
};

/* A cell of a selected task and CPU, after the kernel mode was applied. */
struct sample {
	const struct named_task *task;
	const struct named_function *named;
	/* NULL unless the function is allowed. */
	const struct named_line *line;
	uint32_t function;
	/* The stack that called `function`; 0 also if the grouping wants none. */
	uint32_t callers;
	unsigned cpu;
	bool stacked; /* stacks were being collected */
	bool kernel;  /* where it was taken, not where it is charged */
	bool allowed; /* by the sieve, and the conditions on its place in the code */
	struct weighed_cell weighed;
};

/* How samples become rows. */
struct grouping {
	void (*add)(void *context, struct naming *naming, const struct sample *sample);
	void *context;
	/* Makes no use of callers. */
	bool flat;
	/* Passes over the time without stacks. */
	bool needs_stacks;
	/* Also takes the samples whose place is not allowed, since their callers may be. */
	bool takes_all;
	/* Needs the names of functions that are not allowed. */
	bool names_all;
};

/* A report without rows or figures, in which columns can already be found. */
struct report *report_prepare(struct timeline *timeline, const struct query *query,
			      struct error *err);
/* Gives a prepared report the rows of the query's keys. */
void report_fill(struct report *report, struct timeline *timeline, const struct query *query);
/* Gives a prepared report the rows of calls_report(). False if no stack has the function. */
bool calls_fill(struct report *report, struct timeline *timeline, const struct query *query,
		const char *function, const char *module, enum call_direction direction);
/* Runs the span's samples through a grouping, and fills in the summary. */
void report_scan(struct report *report, struct timeline *timeline, const struct query *query,
		 const struct grouping *grouping);
/* Shows the rows that the search and the events select, the busiest first. */
void report_choose_rows(struct report *report, const struct query *query);
/* Counts samples towards the whole of %Selection. */
void report_select(struct report *report, const struct weighed_cell *cell, unsigned part);
void report_cleanup(struct report **report);
/* Returns the report; or if the query was cancelled, frees it and fails. */
struct report *report_unless_cancelled(struct report *report, const struct query *query,
				       struct error *err);
