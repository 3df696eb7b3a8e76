/* The keys that choose the view: its rows, which samples count, and what they are compared with. */
#pragma once

#include "screen.h"

/* `show_view` takes the view's key. */
action show_view, go_back, prompt_for_search, toggle_inlined, toggle_interpreter, toggle_baseline,
	toggle_rates;
