/* The keys for time in the kernel, which as a rule goes to the function that entered it. */
#pragma once

#include "screen.h"

action cycle_kernel_mode;
/* The user's mode, unless the pane is about the kernel's functions below one of the user's. */
enum kernel_mode pane_kernel_mode(const struct screen *screen);
/* Whether the selected row has enough of the kernel's time for that to be the next thing to see. */
bool selection_is_kernel_heavy(const struct screen *screen);
/* Opens the kernel's functions below a user function, for the tasks that `within` selects. */
void open_kernel(struct screen *screen, const struct row_info *row, struct grid_selection within);
