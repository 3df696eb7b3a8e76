/* A function between its callers and its callees. One cursor runs over both lists. */
#pragma once

#include "screen.h"

/* Whether it is known yet which function the selected row stands for. */
bool can_show_calls(const struct screen *screen);
grid_action show_calls;
