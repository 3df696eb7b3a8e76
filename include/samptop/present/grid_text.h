/* A grid as text: which fields have room, and what their cells read. A number is followed by one
 * column for its mark, which also parts it from the next; the sorted one, whose title has a mark,
 * by one more. A name comes after one blank. */
#pragma once

#include "samptop/present/grid.h"

enum { TREND_STEPS = 10, TITLE_MAX_WIDTH = 18 };

/* Gives the fields their widths, and returns how many sortable ones have none. */
size_t grid_fit(struct grid *grid, int width);
/* The field to sort by after (1) or before (-1) the sorted one: first those that have room at
 * `width`, from left to right, and then the others, less those without numbers. */
size_t grid_next_field(const struct grid *grid, int step, int width);

/* Whether a field is set flush left. */
bool field_is_text(const struct grid_field *field);
bool field_shows_change(const struct grid *grid, const struct grid_field *field);
/* A number and its mark, in `width` columns if that can be. The caller frees it. */
char *grid_number(const struct grid *grid, size_t row, const struct grid_field *field, int width);
/* Half the range of the bounds, as `5% `, after `sign`. The caller frees it. */
char *grid_margin(const struct grid *grid, size_t row, const struct grid_field *field,
		  const char *sign);

/* Appends the headings and at most `row_limit` rows, as lines of at most `width` columns. */
void grid_lines(struct grid *grid, int width, size_t row_limit, struct strlist *lines);
