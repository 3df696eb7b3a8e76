/* The history bar: how busy the watched tasks were over time, with the window in brackets. */
#pragma once

#include "screen.h"

void history_bar_draw(struct screen *screen, struct row_writer out);
