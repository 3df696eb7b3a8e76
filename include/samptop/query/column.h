/* A column of a report, what kind it is, and how it is spelled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "samptop/estimate/event_mode.h"

#define NO_WAITS_ADVICE "no waits were collected; add --waits when sampling"

enum column_format { FORMAT_DEFAULT, FORMAT_DEC, FORMAT_HEX, FORMAT_SI };
enum column_bound { BOUND_NONE, BOUND_LOW, BOUND_HIGH };

/* Plain data, valid for the report that parsed it. */
struct column {
	const struct column_kind *kind;
	int key; /* which key column it is, or -1 */
	/* Indexes into the summary's events and ratios, or -1. A measure without an event is read
	 * for the reference. */
	int event, ratio;
	enum event_mode mode;
	enum column_format format;
	enum column_bound bound;
	bool total; /* callees included */
};

enum column_flag {
	COLUMN_TEXT = 1 << 0,
	/* Takes an event in brackets. */
	COLUMN_MEASURE = 1 << 1,
	/* Without an event, it makes a table have a row per key and event. */
	COLUMN_PER_EVENT = 1 << 2,
	COLUMN_BOUNDED = 1 << 3,
	/* Grows with time, so a comparison can give it per second. */
	COLUMN_CUMULATIVE = 1 << 4,
	/* A share of other rows, which a comparison refuses. */
	COLUMN_SHARE = 1 << 5,
	/* Includes callees by itself. */
	COLUMN_TOTAL = 1 << 6,
	/* Can be compared between runs, and can include callees. */
	COLUMN_QUANTITY = 1 << 7,
	/* A part of waiting time. */
	COLUMN_WAITS = 1 << 15,
	/* And of running time. */
	COLUMN_WALL = 1 << 16,
};

/* STYLE_TIME shows nanoseconds with a unit, such as 465ms. */
enum number_style { STYLE_INTEGER, STYLE_HEX, STYLE_SI, STYLE_PERCENT, STYLE_RATIO, STYLE_TIME };

/* Estimate, for this event. */
struct column column_estimate(int event);
struct column column_ratio(int ratio);
bool column_has(const struct column *column, enum column_flag flag);
bool column_is_text(const struct column *column);
bool column_is_id(const struct column *column);
/* A bare measure, which a table reads for each event in turn. */
bool column_is_per_event(const struct column *column);
enum number_style column_style(const struct column *column);

/* Name and help of each column that the program knows, but for ratios. */
struct column_help {
	const char *name, *help;
};

/* The key columns come first. False past the last. */
bool column_help_at(size_t index, struct column_help *out);

/* Removes the first suffix that is one of `words`, in any letter case, and returns its index, or
 * -1. A NULL word is passed over. */
int spelling_take_suffix(char *spelling, const char *const *words, size_t count);
/* Removes `:dec`, `:hex` or `:si`, and returns which it was. */
enum column_format spelling_take_format(char *spelling);
/* Where the suffixes begin: a colon in brackets belongs to the event. */
char *spelling_find_suffixes(char *spelling);
