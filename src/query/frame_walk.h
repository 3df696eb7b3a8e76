/* The way of every grouping through a cell's stack, from the innermost frame outwards. */
#pragma once

#include "scan.h"

/* Past this many frames, a walk goes on with symbols alone. */
enum { MAX_INLINED_FRAMES = 8 * NAMES_MAX_STACK_DEPTH };

/* A copy goes on by itself. */
struct frame_walk {
	struct frame frame;
	/* The frame is in the sampled function: its symbol, or inlined there. */
	bool sampled;

	struct key_cache *keys;
	const struct hidden_frames *hidden;
	uint32_t callers, call_site;
	uint32_t inlined_left;
};

static inline void frame_walk_enter(struct frame_walk *walk, uint32_t function, uint32_t location)
{
	walk->frame =
		(struct frame){ function, location,
				walk->inlined_left ? key_cache_inlined_at(walk->keys, location)
						   : 0 };
}

/* Stands on the innermost frame. Without `inlined`, it passes symbols only, and needs no lines. */
static inline struct frame_walk frame_walk_start(struct key_cache *keys,
						 const struct scanned_cell *cell, bool inlined)
{
	struct frame_walk walk = { .sampled = true,
				   .keys = keys,
				   .hidden = cell->hidden,
				   .callers = cell->callers,
				   .call_site = cell->call_site,
				   .inlined_left = inlined ? MAX_INLINED_FRAMES : 0 };

	frame_walk_enter(&walk, cell->function, cell->location);
	return walk;
}

/* Goes to the caller. False at the root. */
static inline bool frame_walk_next(struct frame_walk *walk)
{
	const struct names *names = walk->keys->input.names;
	struct frame *frame = &walk->frame;

	if (frame->inlined) {
		frame->callee = frame->inlined;
		frame->inlined = names_inlined_call(names, frame->callee)->caller;
		walk->inlined_left -= walk->inlined_left > 0;
		return true;
	}
	if (!walk->callers)
		return false;
	const struct stack *caller = hidden_frames_stack(walk->hidden, names, walk->callers);

	frame_walk_enter(walk, caller->function, walk->call_site);
	walk->sampled = false;
	walk->callers = caller->caller;
	walk->call_site = caller->call_site;
	return true;
}

/* Whether the conditions and the focus, which may be NULL, select the frame. If they do, the keys
 * that depend on it are set. */
bool frame_walk_select(const struct frame_walk *walk, const struct focus *focus,
		       struct row_keys *keys);
