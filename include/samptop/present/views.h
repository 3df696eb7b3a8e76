/* The table's views: what a row is, and which names it shows. */
#pragma once

#include "samptop/present/row_text.h"

/* Any key column of a query, by its name and a width. It takes less where its rows need less. The
 * rest is optional. */
struct name_column {
	const char *title;
	int least, most;
	/* A share of the whole width, in percent, that raises `least`. */
	int percent;
	enum { NAME_ALWAYS, NAME_NEEDED, NAME_USEFUL, NAME_SPARE } need;
	/* It is left out where the rows don't have it, or it is empty in all. */
	bool optional;
	/* It is no column of the query, but room for the front end to fill. */
	bool blank;
	/* The query's name for it, if that is not the title. */
	const char *spelling;
	/* What to show in place of the column's value. */
	char *(*text)(const struct row_info *row, int width);
};

enum { VIEW_MAX_NAMES = 12 };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what most views leave out comes last
struct table_view {
	const char *name;
	unsigned keys;
	/* Where Enter leads: another view's key, or 0 for the source. */
	char below;
	struct name_column names[VIEW_MAX_NAMES];
	/* A letter of its name, if it is in the screen's list. */
	char key;
	/* For the query: the key columns that belong to no view. May be NULL. */
	const struct strlist *columns;
};

/* In the order of the screen's list; NULL past the last. */
const struct table_view *view_at(size_t index);
const struct table_view *view_for_key(int key);
/* The view that comes nearest to a query's keys. */
const struct table_view *view_for_keys(unsigned keys);
bool table_view_has_name(const struct table_view *view, const char *title);

/* User and Command. */
extern const struct strlist owner_columns;
/* The functions below one that enters the kernel; and a view that shows whatever keys rows have. */
extern const struct table_view kernel_view, any_keys_view;
/* For any view whose rows are split by them. */
extern const struct name_column reason_column, holder_column;
extern const struct table_view source_view, assembly_view, callers_view, callees_view;
extern const struct table_view flame_view, inverted_flame_view, tree_view, inverted_tree_view;
