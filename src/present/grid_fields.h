/* Which fields a grid has, and which of them are worth their room. */
#pragma once

#include "samptop/present/grid.h"

/* Also sets the grid's event, and what it compares. The rows must be in their first order. */
void grid_choose_fields(struct grid *grid, const struct grid_spec *spec);
/* The index of the sortable field with this title, which may be NULL; or SIZE_MAX. */
size_t grid_find_field(const struct grid *grid, const char *title);
