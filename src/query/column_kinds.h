/* The kinds of column, and how each reads its value. */
#pragma once

#include "row_totals.h"

struct column_reading;

struct column_kind {
	const char *name, *help;
	unsigned flags;
	enum number_style style;
	struct value (*read)(const struct column_reading *reading);
};

/* All but the keys and ratios, in the order of -sc. */
extern const struct column_kind column_kinds[];
extern const size_t column_kind_count;
enum { KIND_ESTIMATE = 6 };
extern const struct column_kind text_key_kind, number_key_kind, ratio_kind;

/* These take a row's id, not its place in the order. A measure also takes ROW_NONE. */
struct value column_read(const struct row_data *data, uint32_t row, const struct column *column);
/* The value for sort_by_value(). */
struct value column_rank(const struct row_data *data, uint32_t row, const struct column *column);
/* The samples behind a measure. */
struct row_total column_total(const struct row_data *data, uint32_t row,
			      const struct column *column);
