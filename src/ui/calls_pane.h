/* A function between its callers and its callees. One cursor runs over both lists. */
#pragma once

#include "screen.h"

/* The selected row, with the function that it stands for. False if that is not known yet.
 * The names in `row` last only until a pane is pushed. */
bool find_selected_function(const struct screen *screen, struct row_info *row);
/* Whether it is known yet which function the selected row stands for. */
bool can_show_calls(const struct screen *screen);
grid_action show_calls;
