/* The keys that move the window through time, and save what is there. */
#pragma once

#include "screen.h"

action toggle_pause, step_window, step_second, resize_window, go_live, go_to_peak, prompt_for_time,
	save_span, step_result;
/* The argument is in milliseconds since the run began. */
action go_to_time;

/* Sets the window that a timeline opens on. */
void open_first_window(struct screen *screen);
/* In replay, moves the window to where the plans pass a test, unless its own does. */
void seek_plan(struct screen *screen, plan_test *test, const char *name);
/* Whether the timeline may be replaced: no baseline is still being copied from it. */
bool can_step_result(const struct screen *screen);
/* False while the result that the user has stepped to is being opened. */
bool is_result_open(const struct screen *screen);
