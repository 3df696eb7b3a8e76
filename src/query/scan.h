/* The one pass over a timeline that a query takes. It hands the selected cells to a grouping, and
 * sums up the span as a whole. */
#pragma once

#include "hidden_frames.h"
#include "key_cache.h"
#include "samptop/query/report.h"

struct scan {
	struct schema schema;
	struct where where;
	/* The query's span, less what the timeline did not have when the schema was made. */
	struct span span;

	/* What the pass found. The summary points to the events and the plan. */
	struct span_stats stats;
	/* NULL unless the timeline has several runs. */
	struct host_times *times;
	struct report_summary summary;
	struct report_event *events;
	struct plan *newest_plan;
	/* By event and bucket, Events: the wholes of %Total and %Selection. */
	double (*all_events)[BUCKET_COUNT];
	double (*selected_events)[BUCKET_COUNT];
	/* The kernel could not be sampled, so what happened there is unknown. */
	bool user_only;
};

/* A cell of a selected task and CPU, after the kernel mode was applied. */
struct scanned_cell {
	/* A grouping may change them. */
	struct row_keys keys;
	const struct names *names;
	const struct hidden_frames *hidden;
	/* Only to tell tasks apart, those of different hosts too; 0 if they are unknown. */
	uint32_t pid, tid;
	uint32_t function, location;
	/* The stack that called `function`, and from where; 0 also if the grouping wants none.
	 * frame_walk.h goes through it. */
	uint32_t callers, call_site;
	/* Differs from those of the cells before it, and from 0. */
	uint32_t serial;
	/* Where it counts for its own row. */
	unsigned bucket;
	/* By the conditions on its place in the code. */
	bool allowed;
	/* It is of the part of the time that the query asks for. */
	bool wanted;
	/* Its thread is idle, and the query folds those. */
	bool folded;
	const struct cell_estimate *estimate;
};

/* Adds a cell to a row, unless a recursion has done so already. Returns whether it did. */
static inline bool scanned_cell_add_once(const struct scanned_cell *cell, struct rows *rows,
					 uint32_t id, unsigned bucket)
{
	struct grouped_row *row = rows_get(rows, id);

	if (row->last_cell == cell->serial)
		return false;
	row->last_cell = cell->serial;
	rows_add_cell(rows, id, cell->estimate, bucket);
	return true;
}

/* How cells become rows. */
struct grouping {
	/* Returns whether the cell counts towards the whole of %Selection. */
	bool (*add)(void *context, struct key_cache *keys, struct scanned_cell *cell);
	void *context;
	bool wants_callers;
	/* Passes over the time without stacks. */
	bool needs_stacks;
	/* Also takes the cells that are not allowed, since their callers may be. */
	bool takes_all;
	/* Needs keys also for the functions that are not allowed. */
	bool keys_for_all;
	/* Also takes the cells that are not wanted, for its columns; and those that are folded. */
	bool takes_unwanted, takes_folded;
	/* Takes a kernel cell again for the function that entered the kernel: BUCKET_ENTERED. */
	bool takes_entered;
	/* Whoever reads its rows adds them up, even those of different hosts. */
	bool rows_are_added;
};

/* Fails for a bad condition or ratio. Either way, it needs scan_deinit(). */
bool scan_init(struct scan *scan, struct timeline *timeline, const struct query *query,
	       struct error *err);
void scan_deinit(struct scan *scan);
/* Whether some of the span has stacks, before the pass has found that out. */
bool scan_will_meet_stacks(const struct scan *scan, struct timeline *timeline);
/* Keys are those of `rows`. Ends early if the query is cancelled. */
void scan_run(struct scan *scan, struct timeline *timeline, const struct query *query,
	      struct rows *rows, const struct grouping *grouping);

static inline bool query_is_cancelled(const struct query *query)
{
	return query->cancelled && *query->cancelled;
}

/* Fails if it is cancelled. */
static inline bool query_check_cancelled(const struct query *query, struct error *err)
{
	return !query_is_cancelled(query) || error_set(err, "the query was cancelled");
}
