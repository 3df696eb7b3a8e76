/* Turns a runtime's frames into functions and locations. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/runtimes/runtime.h"
#include "samptop/unwind/unwinder.h"

/* Set `names`, and zero the rest. */
struct script_names {
	struct names *names;
	/* Saves hashing each frame's strings. */
	struct named_frame {
		uint64_t generation, id;
		uint32_t function, location;
	} named[1 << 13];
};

/* `generation` is that of the frame's process. The location's offset is the frame's line, and has
 * its source line at once. */
struct chain_frame script_names_add(struct script_names *names, uint64_t generation,
				    const struct script_frame *frame);
/* Stands for the function that waits for a runtime's lock, which may have no symbol. */
uint32_t script_names_lock(struct names *names, const char *lock);
/* Stands for script frames that a sample had, but that could not be read. */
struct chain_frame script_names_not_read(struct names *names, const struct runtime_ops *ops);
