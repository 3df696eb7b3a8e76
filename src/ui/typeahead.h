/* Keys that wait for the view that they are meant for. They act in the order typed, except that an
 * urgent key, such as q or a view's, drops those before it that would hold it up; and Esc takes
 * back the last that would have opened something. */
#pragma once

#include "screen.h"
#include "terminal.h"

/* A load that is this quick is waited for, by urgent keys and by drawing. */
#define GRACE_NS (25 * NS_PER_MS)

struct typed_key {
	struct key_event event;
	unsigned traits;
	uint64_t time_ns;
};

struct typeahead {
	VEC(struct typed_key) keys;
	/* From typeahead_run(): when to call it again even if nothing has loaded; or 0. */
	uint64_t wake_ns;
};

void typeahead_add(struct typeahead *typeahead, struct key_event event, uint64_t time_ns);
/* Acts on keys until one must wait: for a load, for the outcome of a command or, if it is a click,
 * for the screen to be drawn. Returns true in the last case. */
bool typeahead_run(struct typeahead *typeahead, struct screen *screen);
/* Names the keys that wait. */
void typeahead_draw(const struct typeahead *typeahead, struct row_writer *out);
