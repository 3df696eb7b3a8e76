/* The keys that choose the sort column. */
#pragma once

#include "screen.h"

grid_action step_sort, reverse_sort;
/* A click on the heading of the field with this index. */
action sort_by_field;
/* To the next or previous event of the window's plan. */
action step_event;

/* Sorting `again` by the same field reverses the order. */
void sort_by_title(struct screen *screen, enum field_kind kind, const char *title, bool again);
/* These sort by an event or a ratio, now or when it arrives. */
void sort_by_event(struct screen *screen, const char *name);
void sort_by_ratio(struct screen *screen, const char *name);
