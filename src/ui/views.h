/* The table's views: what a row is, and which names it shows. */
#pragma once

#include "samptop/query/report.h"

struct name_column {
	const char *title, *spelling;
	int least, most;
	/* A share of the screen's width, in percent, that raises `least`. */
	int percent;
	/* The row's name in at most `width` columns, for the caller to free. NULL for a column that
	 * its pane draws, and that cannot be sorted. */
	char *(*text)(const struct row_info *row, int width);
	/* It leaves spare room to the other names. */
	bool modest;
};

enum { VIEW_MAX_NAMES = 4 };

struct view {
	const char *name; /* begins with its key */
	unsigned keys;
	/* Where Enter leads: another view's key, or 0 for the source. */
	char below;
	struct view_name {
		const struct name_column *column;
		enum { NAME_ALWAYS, NAME_USEFUL, NAME_SPARE } need;
	} names[VIEW_MAX_NAMES];
};

/* In the order of the screen's list; NULL past the last. */
const struct view *view_at(size_t index);
const struct view *view_for_key(int key);
/* The view that comes nearest to a query's keys. */
const struct view *view_for_keys(unsigned keys);

extern const struct view source_view, callers_view, callees_view;

/* These are for the caller to free. A function's name with its marks: */
char *row_function_text(const struct row_info *row, int width);
/* `file.c:12`: */
char *row_line_text(const struct row_info *row, int width);
/* A few words for the breadcrumb: */
char *row_label(const struct row_info *row);
/* Everything that names the row, unfolded: */
char *row_full_name(const struct row_info *row);
