/* A frame: a function at one place in a stack. The stacks of names hold only symbols, so the
 * frames of inlined functions are made at query time, from what is known of lines by then. */
#pragma once

#include "samptop/model/names.h"

struct frame {
	/* The symbol, and the instruction in it: the sampled one or a call. 0 if that is unknown.
	 */
	uint32_t function, location;
	/* The inlined call whose function this is; 0 for the symbol itself. */
	uint32_t inlined;
	/* The inlined call that this frame makes; 0 in the innermost frame at the location. */
	uint32_t callee;
};

/* The number of an inlined function's name; 0 for a symbol. */
static inline uint32_t frame_inlined_name(const struct names *names, const struct frame *frame)
{
	return frame->inlined ? names_inlined_call(names, frame->inlined)->name : 0;
}

/* Its own name, inlined or not; "" if that is unknown. */
static inline const char *frame_name(const struct names *names, const struct frame *frame)
{
	return frame->inlined ? names_inlined_name(names, frame_inlined_name(names, frame))
			      : names_string(names, names_function(names, frame->function)->name);
}

/* Tells the lines of frames apart: a location and an inlined call each have one. */
static inline uint32_t frame_line_id(const struct frame *frame)
{
	return frame->callee ? 2 * frame->callee + 1 : 2 * frame->location;
}

static inline struct source_line frame_line(const struct names *names, uint32_t line_id)
{
	if (line_id % 2 == 0)
		return names_line(names, line_id / 2);
	const struct inlined_call *call = names_inlined_call(names, line_id / 2);

	return (struct source_line){ call->file ? LINE_KNOWN : LINE_UNKNOWN,
				     names_file(names, call->file), call->file ? call->line : 0,
				     call->caller };
}
