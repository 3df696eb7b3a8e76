/* What panes draw alike: headings, rows that a click selects, and words in place of rows. */
#pragma once

#include "grid_draw.h"
#include "screen.h"

/* Also fits the grid to the screen. */
void draw_headings(struct screen *screen, struct grid *grid, int y);
/* A writer for a row that a click selects by moving `step` rows. */
struct row_writer begin_row(struct screen *screen, int y, long step);
void draw_notice(struct screen *screen, int top, int height, const char *text);
/* Says why a view that is loaded has no rows. */
void draw_emptiness(struct screen *screen, int top, int height);
