/* The findings on the screen: the first on a line of the header, all in a list, and the way from
 * one to its evidence. */
#pragma once

#include "screen.h"

/* Says whether it has taken the row. */
bool draw_top_finding(struct screen *screen, int y);
action show_findings, show_evidence;
/* Whether the list has arrived. */
bool can_show_evidence(const struct screen *screen);
