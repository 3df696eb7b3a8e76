/* The rows above the pane: the machine and the time, the groups, a note, and the breadcrumb. */
#pragma once

#include "screen.h"

/* Returns the first row below them. */
int header_draw(struct screen *screen);
