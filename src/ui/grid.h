/* A grid: a report, or a comparison of two, with the columns that the screen offers for it. */
#pragma once

#include "paint.h"
#include "samptop/query/diff.h"
#include "trend.h"
#include "views.h"

/* What the user sorts by. It outlasts reports: where one lacks the column, it has its first. */
struct sorting {
	char *id;
	/* Samples, Events and the like are of this event, or with NULL of the reference. */
	char *event;
	/* In a comparison, Old and New are of this ratio, if it is not NULL. */
	char *ratio;
	bool reverse;
};

/* Takes copies, and turns `reverse` off. */
void sorting_set(struct sorting *sorting, const char *id, const char *event, const char *ratio);
void sorting_deinit(struct sorting *sorting);

#define TIME_TITLE "%CPU"

enum field_kind {
	FIELD_TIME,    /* %CPU, which is always the reference's */
	FIELD_MEASURE, /* of the sorting's event or ratio */
	FIELD_EVENT,
	FIELD_RATIO,
	FIELD_NAME,
	/* These cannot be sorted. */
	FIELD_SPREAD,
	FIELD_TREND,
	FIELD_BLANK, /* for the pane to fill */
};

/* The order in which fields get room. */
enum rank {
	RANK_ALWAYS,
	RANK_TIME,
	RANK_COUNTS,
	RANK_TOTAL,
	RANK_FIRST_RATIO,
	RANK_SECOND_RATIO,
	RANK_SHARE,
	RANK_COVERAGE,
	RANK_USEFUL_NAME,
	RANK_TREND,
	RANK_RATIO,
	RANK_EVENT,
	RANK_SPARE_NAME,
	RANK_SPREAD,
	RANK_UNKNOWN,
};

struct field {
	enum field_kind kind;
	const char *title; /* also its id */
	int rank;
	const struct name_column *name;
	struct column column;
	struct diff_column diff_column;
	/* From grid_fit(). 0: it has no room. */
	int width;
};

/* Owns its report and diff, which its pane sets. It has no rows until it is arranged. */
struct grid {
	struct report *report;
	struct diff *diff;
	/* The event of the measures. */
	const struct report_event *event;
	struct column samples; /* of that event */
	VEC(struct field) fields;
	size_t sorted;
	bool reverse, reordered;
	/* Sorted by Total, its ratios include callees too. */
	bool ratios_of_totals;
};

struct grid_spec {
	const struct view *view;
	const struct sorting *sorting;

	bool totals, trends;
	/* Rows are edges of the call graph. */
	bool calls;
	/* The rows cannot be sorted. */
	bool fixed_order;
};

void grid_deinit(struct grid *grid);
/* Chooses the columns, and sorts the rows. */
void grid_arrange(struct grid *grid, const struct grid_spec *spec);

size_t grid_row_count(const struct grid *grid);
/* The report that has a row, and its number there. */
const struct report *grid_source(const struct grid *grid, size_t row, size_t *report_row);
struct row_info grid_row(const struct grid *grid, size_t row);
/* The row with this identity, or SIZE_MAX. */
size_t grid_find(const struct grid *grid, uint64_t identity);
struct value grid_value(const struct grid *grid, size_t row, const struct field *field);
/* Makes `sorting` sort by a field. */
void grid_choose(const struct grid *grid, size_t index, struct sorting *sorting);
bool field_is_sortable(const struct field *field);

/* The field to sort by after (1) or before (-1) the sorted one: first those that have room at
 * `width`, from left to right, and then the others, less those without numbers. */
size_t grid_next_field(const struct grid *grid, int step, int width);
/* Gives the fields their widths, and returns how many sortable ones have no room. */
size_t grid_fit(struct grid *grid, int width);
void grid_draw_heading(const struct grid *grid, size_t index, struct pen *pen);
/* Leaves the pen at a FIELD_BLANK, or after the last field. With the row SIZE_MAX, it only moves
 * the pen. `trend` may be NULL. */
void grid_draw_row(const struct grid *grid, size_t row, const struct trend *trend, struct pen *pen);
