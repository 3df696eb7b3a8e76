/* The table: a row per key of a view. */
#pragma once

#include "screen.h"

extern const struct pane_ops table_pane_ops;

/* Whether Enter on the selected row leads to the kernel's functions below it. */
bool table_opens_kernel(const struct screen *screen);
