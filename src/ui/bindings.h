/* The keys: one table for what they do, the help and the key bar. And the mouse. */
#pragma once

#include "screen.h"
#include "terminal.h"

/* How a key behaves among keys that were typed ahead. */
enum key_trait {
	URGENT = 1 << 0,
	GOES_BACK = 1 << 1,
	/* Esc would undo it. */
	OPENS = 1 << 2,
	OPENS_PROMPT = 1 << 3,
};

/* Those that the key has in any view. */
unsigned bindings_traits(int key);
/* False, with nothing done, if the key must wait for a load. A click needs a drawing that is up to
 * date. */
bool bindings_handle(struct screen *screen, struct key_event event);
void bindings_draw_bar(struct screen *screen, int y);
