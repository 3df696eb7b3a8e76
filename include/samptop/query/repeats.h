/* Repeats: two series of runs, compared by their means, with bounds that allow for the spread
 * between the runs as well as for the bounds within them. */
#pragma once

#include "samptop/query/compare.h"

enum repeats_side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

struct mean_change {
	double means[SIDE_COUNT];
	/* New less old. It has VALUE_NOISE if its bounds hold 0. With one run on a side, they are
	 * those of sampling alone. */
	struct value delta;
};

/* `values` has the old runs' first. Unknown if any of them is. */
struct mean_change mean_change_of(const struct value *values, const size_t counts[SIDE_COUNT]);

struct repeats;

/* Borrows what the query points to. Its span is not used. With `per_second`, a run counts by its
 * rates. */
struct repeats *repeats_new(const struct query *query, bool per_second);
void repeats_cleanup(struct repeats **pointer);
/* The old runs come first. The timeline is not needed afterwards. */
bool repeats_add(struct repeats *repeats, enum repeats_side side, struct timeline *timeline,
		 struct span span, struct error *err);
/* Call it once each side has a run. The rest is for finished repeats. */
void repeats_finish(struct repeats *repeats);

size_t repeats_count(const struct repeats *repeats, enum repeats_side side);
bool repeats_per_second(const struct repeats *repeats);
/* That of the last run. */
const struct report_summary *repeats_summary(const struct repeats *repeats);
/* The rows of any run. */
size_t repeats_row_count(const struct repeats *repeats);
struct row_info repeats_row(const struct repeats *repeats, size_t row);

/* In place of a row: all that the query selects. */
#define REPEATS_TOTAL SIZE_MAX

/* An event's Estimate. */
struct mean_change repeats_events(const struct repeats *repeats, size_t row, const char *event);
/* Nanoseconds of a column that is a percentage of time, such as %CPU. */
struct mean_change repeats_time(const struct repeats *repeats, size_t row, const char *column);
/* Nanoseconds from start to end. Its bounds also allow for all the delay that other tasks could
 * have caused, where they were seen. */
struct mean_change repeats_elapsed(const struct repeats *repeats);
