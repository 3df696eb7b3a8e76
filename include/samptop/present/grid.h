/* A grid: a report, or a comparison of two, with the columns that are worth showing for it. */
#pragma once

#include "samptop/present/views.h"
#include "samptop/query/diff.h"

/* With fewer samples, a thin ratio means nothing. */
enum { RATIO_MIN_SAMPLES = 5 };

enum field_kind {
	FIELD_TIME,    /* %CPU and the like, which are always the reference's */
	FIELD_MEASURE, /* of the sorting's event or ratio */
	FIELD_EVENT,
	FIELD_RATIO,
	FIELD_NAME,
	/* These cannot be sorted. */
	FIELD_MARGIN,
	FIELD_TREND,
	FIELD_BLANK, /* for the front end to fill */
};

/* What the user sorts by, shows and hides. It outlasts reports: where one lacks the column, it has
 * its default. */
struct grid_sorting {
	char *id;
	/* Samples, Events and the like are of this event, or with NULL of the reference. */
	char *event;
	/* In a comparison, Old and New are of this ratio, if it is not NULL. */
	char *ratio;
	bool reverse;
	/* Titles of fields. */
	struct strlist shown, hidden;
};

/* Takes copies, and turns `reverse` off. */
void sorting_set(struct grid_sorting *sorting, const char *id, const char *event,
		 const char *ratio);
void sorting_copy(struct grid_sorting *to, const struct grid_sorting *from);
void sorting_deinit(struct grid_sorting *sorting);
/* Makes it sort by a field. */
void sorting_choose(struct grid_sorting *sorting, enum field_kind kind, const char *title);
void sorting_show(struct grid_sorting *sorting, const char *title, bool shown);

/* The order in which fields get room. */
enum field_rank {
	RANK_ALWAYS,
	RANK_CHOSEN,
	RANK_TIME,
	RANK_COUNTS,
	RANK_HARDWARE_RATIO,
	RANK_TOTAL,
	RANK_KERNEL,
	RANK_FIRST_RATIO,
	RANK_SECOND_RATIO,
	RANK_SHARE,
	RANK_COVERAGE,
	RANK_USEFUL_NAME,
	RANK_TREND,
	RANK_RATIO,
	RANK_EVENT,
	RANK_SPARE_NAME,
	/* These get none, unless the user shows them or sorts by them. */
	RANK_ASKED,
	RANK_UNKNOWN,
};

struct grid_field {
	enum field_kind kind;
	const char *title; /* also its id */
	int rank;
	const struct name_column *name;
	struct column column;
	struct diff_column diff_column;
	enum number_style style;
	enum { FIELD_UNCHOSEN, FIELD_SHOWN, FIELD_HIDDEN } choice;
	/* In the first rows: the width of its longest name; and whether it is 0 or empty in all, or
	 * repeats another field. It then gives way, once it has lingered for so many refreshes. */
	int longest;
	bool quiet;
	int lingering;
	/* From grid_fit(). 0: it has no room. */
	int width;
};

/* Its report has intervals, and so it always has an event and fields. */
struct grid {
	struct report *report;
	/* In a comparison; else NULL. */
	struct report *old_report;
	struct diff *diff;
	/* The event of the measures, and its samples. */
	const struct report_event *event;
	struct column samples;
	/* In a comparison: that event or a ratio, and its column. */
	const char *subject;
	struct diff_column compared;
	VEC(struct grid_field) fields;
	/* The field that it is sorted by, and the one that would be without the user's choice. */
	size_t sorted, usual;
	bool reverse;
	/* Sorted by Total or %All, its ratios include callees too. */
	bool ratios_of_totals;
};

struct grid_spec {
	const struct table_view *view;
	const struct grid_sorting *sorting;

	bool totals, trends;
	/* Functions that only call others have no rows, unless it is sorted by a total. */
	bool without_callers;
	/* The sorting's id may spell any column of the report, which then becomes a field. */
	bool any_sort_column;
	/* Without the user's choice it is sorted by Total, if it has that. */
	bool by_total;
	/* Rows are edges of the call graph. */
	bool calls;
	/* The rows cannot be sorted. */
	bool fixed_order;
};

/* Takes the reports. NULL if `report` is NULL or has no intervals. If `old_report` is not NULL and
 * has an event in common with it, the two are compared as by diff_new(). */
struct grid *grid_new(struct report *report, struct report *old_report, bool per_second,
		      const struct grid_spec *spec);
/* The screen's table for a query, whatever its keys; with none, the overview. `sort` is NULL, or
 * spells a column and outlives the grid. NULL also without an error, as from grid_new(). */
struct grid *grid_of_query(struct timeline *timeline, struct query query, const char *sort,
			   bool reverse, struct error *err);
/* Accepts NULL. */
void grid_free(struct grid *grid);
/* Chooses the columns again, and sorts the rows. */
void grid_arrange(struct grid *grid, const struct grid_spec *spec);
/* Keeps the columns where they were in the grid that this one replaces, as far as is fair. */
void grid_follow(struct grid *grid, const struct grid *earlier);

size_t grid_row_count(const struct grid *grid);
/* The report that has a row, and its number there. */
const struct report *grid_source(const struct grid *grid, size_t row, size_t *report_row);
struct row_info grid_row(const struct grid *grid, size_t row);
uint64_t grid_row_identity(const struct grid *grid, size_t row);
/* The row with this identity, or SIZE_MAX. */
size_t grid_find(const struct grid *grid, uint64_t identity);
struct value grid_value(const struct grid *grid, size_t row, const struct grid_field *field);
/* In a comparison: one part of a column, such as `compared`. */
struct value grid_compare(const struct grid *grid, size_t row, const struct diff_column *column,
			  enum diff_part part);
/* Never in a comparison. */
bool grid_has_few_samples(const struct grid *grid, size_t row, double least);
/* A row's %Kern, or NAN. */
double grid_kernel_percent(const struct grid *grid, size_t row);
/* A FIELD_NAME in at most `width` columns, for the caller to free. */
char *grid_name(const struct grid *grid, size_t row, const struct grid_field *field, int width);
/* One line on a row's sorted number, or its change, for the caller to free. */
char *grid_explain(const struct grid *grid, size_t row);
/* If skid makes the shown event or the sorted column doubtful, one line that says so, for the
 * caller to free; else NULL. */
char *grid_skid_note(const struct grid *grid);
bool field_is_sortable(const struct grid_field *field);
/* Whether it is shown where there is room. */
bool field_is_wanted(const struct grid_field *field);
