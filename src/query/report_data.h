/* What a report is made of, for the files that implement its public functions. */
#pragma once

#include "row_totals.h"
#include "samptop/query/calls.h"

struct report {
	struct row_data data;
	/* The ids of the rows that are shown, in their current order; and as they were first
	 * sorted. */
	VEC(uint32_t) order;
	uint32_t *first_order;
	/* Once report_show_callers() has put mere callers last there: the rows with and without. */
	size_t all_count, own_count;
	/* By id. Only a tree of calls has nodes. */
	uint64_t *identities;
	struct call_node *nodes;
	double highlighted_share;
	bool function_found;
};

/* A report of these dimensions, ready for a grouping to fill. */
struct report *report_start(struct timeline *timeline, const struct query *query,
			    unsigned dimension_mask, struct error *err);
/* Chooses and sorts the rows to show, and returns the report. If the query was cancelled, frees it
 * and fails. */
struct report *report_finish(struct report *report, const struct query *query, struct error *err);
