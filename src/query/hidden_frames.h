/* The frames that `--interpreter caller` hides: above a script's function, those of the
 * interpreter, and those of the C library unless an extension called it. Where only those two lead
 * to a thread's first script function, its stack begins there. */
#pragma once

#include "samptop/base/vec.h"
#include "samptop/model/names.h"

struct shown_stack {
	/* Its caller is the nearest that is not hidden, and its call site is in that one. */
	struct stack stack;
	bool hidden;
	/* It or one of its callers is a script's; and what it calls works for that. */
	bool in_script, for_script;
	/* It or one of its callers is neither the interpreter's nor the C library's. */
	bool in_program;
};

/* For one `struct names`. Zeroed, it hides nothing. */
struct hidden_frames {
	/* By stack. Empty while the names have no script. */
	VEC(struct shown_stack) stacks;
	uint32_t modules_seen;
	bool has_scripts;
};

/* Takes in the stacks that the names have now. */
void hidden_frames_update(struct hidden_frames *frames, const struct names *names);
/* Leaves it zeroed. */
void hidden_frames_deinit(struct hidden_frames *frames);

static inline const struct stack *hidden_frames_stack(const struct hidden_frames *frames,
						      const struct names *names, uint32_t id)
{
	return frames->has_scripts ? &frames->stacks.items[id].stack : names_stack(names, id);
}

static inline bool hidden_frames_hide(const struct hidden_frames *frames, uint32_t id)
{
	return frames->has_scripts && frames->stacks.items[id].hidden;
}
