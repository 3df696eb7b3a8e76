/* What a grid's columns mean, in a line each. */
#pragma once

#include "samptop/present/grid.h"

/* Those of the screen's own, or that mean more there than in `view`. False past the last. */
bool legend_at(size_t index, struct column_help *out);
/* For the caller to free. */
char *field_help(const struct grid *grid, const struct grid_field *field);
