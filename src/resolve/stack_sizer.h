/* Sizes the samples' copies of the stack by what unwinding needed. A copy grows at once, and
 * shrinks only after a while. */
#pragma once

#include "samptop/model/stack_sizes.h"
#include "samptop/unwind/unwinder.h"

/* A class for each power of two, from STACK_COPY_LEAST to STACK_COPY_MOST. */
enum { STACK_SIZE_CLASSES = 8 };

/* Starts zeroed but for `sizes`. Without those it does nothing. */
struct stack_sizer {
	struct stack_sizes *sizes;
	enum stack_mode mode;
	/* In this interval: all samples, and those whose copy was too short. */
	uint32_t samples, too_short;
	/* Since `since_ns`: the samples by the class that they needed, and the most asked for. */
	uint64_t since_ns;
	uint32_t needs[STACK_SIZE_CLASSES];
	uint32_t asked_bytes;
	/* How often the copy had to grow. Each time, it shrinks less readily. */
	unsigned growths;
	/* For how many intervals no runtime has been served. */
	unsigned without_runtime;
};

/* At the start of each interval. */
void stack_sizer_begin(struct stack_sizer *sizer, enum stack_mode mode, uint64_t now_ns);
/* In each interval with samples of a runtime whose frames are stepped through. Even without
 * stacks, it takes registers and a small copy to tell which function it interprets. */
void stack_sizer_serve_runtime(struct stack_sizer *sizer);
/* For each sample that was unwound. */
void stack_sizer_note(struct stack_sizer *sizer, const struct call_chain *chain);
/* Has at least so much copied, in any mode that collects stacks, for as long as it is repeated
 * every few seconds. */
void stack_sizer_ask(struct stack_sizer *sizer, uint32_t bytes);
