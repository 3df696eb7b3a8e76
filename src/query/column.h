/* The kinds of column, and how they are spelled. */
#pragma once

#include "measure.h"

enum column_flag {
	COLUMN_TEXT = 1 << 0,
	/* Takes an event in brackets. */
	COLUMN_MEASURE = 1 << 1,
	/* Without an event, it makes a table have a row per key and event. */
	COLUMN_PER_EVENT = 1 << 2,
	COLUMN_BOUNDED = 1 << 3,
	/* Grows with time, so a comparison can give it per second. */
	COLUMN_COUNT = 1 << 4,
	/* A share of other rows, which a comparison refuses. */
	COLUMN_SHARE = 1 << 5,
	/* Includes callees by itself. */
	COLUMN_TOTAL = 1 << 6,
	/* Can be compared between runs, and can include callees. */
	COLUMN_QUANTITY = 1 << 7,
};

/* One value being read. `bounded` says whether its interval is wanted. */
struct reading {
	const struct report *report;
	uint32_t row;
	const struct column *column;
	bool bounded;
};

struct column_kind {
	const char *name, *help;
	unsigned flags;
	enum number_style style;
	struct value (*read)(const struct reading *reading);
};

/* All but the keys and ratios, in the order of -sc. NULL past the last. */
const struct column_kind *column_kind_at(size_t index);
/* Estimate, for this event. */
struct column column_estimate(int event);
bool column_is_id(const struct column *column);
/* A bare measure, which a table reads for each event in turn. */
bool column_is_per_event(const struct column *column);
bool column_has(const struct column *column, enum column_flag flag);

/* These take a row's id, not its place in the order. A measure also takes ROW_NONE. */
struct value column_read(const struct report *report, uint32_t row, const struct column *column);
/* The value for sort_by_value(). */
struct value column_rank(const struct report *report, uint32_t row, const struct column *column);
/* The samples behind a measure. */
struct amount column_amount(const struct report *report, uint32_t row, const struct column *column);

/* Removes the first suffix that is one of `words`, in any letter case, and returns its index, or
 * -1. A NULL word is passed over. */
int spelling_take_suffix(char *spelling, const char *const *words, size_t count);
/* A spelling less its number format. The caller frees it. */
char *spelling_header(const char *spelling);
