/* How a grid's columns look. A number is followed by one column for its mark, which also parts
 * it from the next; the sorted one, whose title has a mark, by one more. */
#pragma once

#include "canvas.h"
#include "samptop/present/grid.h"
#include "trend.h"

/* Gives the fields their widths, and returns how many sortable ones have no room. */
size_t grid_fit(struct grid *grid, int width);
/* The field to sort by after (1) or before (-1) the sorted one: first those that have room at
 * `width`, from left to right, and then the others, less those without numbers. */
size_t grid_next_field(const struct grid *grid, int step, int width);
void grid_draw_heading(const struct grid *grid, size_t index, struct row_writer *out);
/* Leaves the writer at a FIELD_BLANK, or after the last field. With the row SIZE_MAX, it only moves
 * the writer. `trend` may be NULL. */
void grid_draw_row(const struct grid *grid, size_t row, const struct trend *trend,
		   struct row_writer *out);
