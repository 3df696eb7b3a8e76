/* How a grid's columns look on the screen. */
#pragma once

#include "canvas.h"
#include "samptop/present/grid_text.h"
#include "trend.h"

void grid_draw_heading(const struct grid *grid, size_t index, struct row_writer *out);
/* Leaves the writer at a FIELD_BLANK, or after the last field. With the row SIZE_MAX, it only moves
 * the writer. `trend` may be NULL. */
void grid_draw_row(const struct grid *grid, size_t row, const struct trend *trend,
		   struct row_writer *out);
