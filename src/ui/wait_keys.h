/* The key that steps through running time, waiting time and both, and what follows from it. */
#pragma once

#include "screen.h"

action step_time;

/* Gives a view's query the part of the time that the user has chosen. */
void choose_time(const struct screen *screen, struct query *query);
/* Why a view of waits has nothing to show, if the window has none; else NULL. */
const char *lack_of_waits(const struct screen *screen);
