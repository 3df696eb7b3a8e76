/* How much of the user stack a sample copies. The resolver finds out what is needed, and the
 * sampler follows within a tenth of a second, unless the plan fixes a size. */
#pragma once

#include "samptop/model/plan.h"

enum {
	/* Frame pointers need a little, to find the caller of a function that has no frame. */
	STACK_COPY_LEAST = 512,
	/* Enough to get out of a C library that has no frame pointers, or past a signal's frame.
	 * Beyond it, samples are taken less often. */
	STACK_COPY_SMALL = 8192,
	/* The kernel's limit. */
	STACK_COPY_MOST = 65528,
};

/* Safe from any thread. */
struct stack_sizes {
	/* By `enum stack_mode`. 0 for the most that the mode takes unasked, so that a short run
	 * lacks nothing. STACKS_NONE has some only while a runtime's frames are stepped through. */
	atomic_uint bytes[STACKS_DWARF + 1];
	/* Never changes. With frame pointers, the copy begins at the least, and grows only for code
	 * that has them: unwinding a compiler's 8 KiB would cost the screen half as much again. */
	bool frugal;
};

/* Whether samples point to a runtime's code, which must be read before it is freed. */
static inline bool stack_sizes_serve_runtime(const struct stack_sizes *sizes)
{
	return sizes && atomic_load(&sizes->bytes[STACKS_NONE]);
}

/* `sizes` may be NULL. */
static inline uint32_t stack_sizes_get(const struct stack_sizes *sizes, enum stack_mode mode)
{
	uint32_t bytes = sizes ? atomic_load(&sizes->bytes[mode]) : 0;

	if (bytes || mode == STACKS_NONE)
		return bytes;
	if (mode == STACKS_DWARF)
		return STACK_COPY_MOST;
	return sizes && sizes->frugal ? STACK_COPY_LEAST : STACK_COPY_SMALL;
}
