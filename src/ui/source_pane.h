/* Annotated source: a function's lines, with their numbers beside them. What was inlined or called
 * counts at the line of its call, and Enter goes down into it. */
#pragma once

#include "screen.h"

/* Opens the source of a row's function, at its line if it has one. */
void open_source(struct screen *screen, struct grid_selection selection);
/* Opens that of the function that the current pane is about. */
void open_own_source(struct screen *screen);
grid_action step_hot_line;
