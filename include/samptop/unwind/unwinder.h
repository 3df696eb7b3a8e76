/* The unwinder: turns a thread's user registers and stack bytes into frames. */
#pragma once

#include "samptop/unwind/rule_cache.h"
#include "samptop/unwind/user_state.h"

struct code_finder {
	/* Never NULL, and valid until the next call. */
	struct code_address *(*find)(void *context, uint64_t address);
	void *context;
};

struct chain_frame {
	uint32_t function;
	/* The last byte of the call that the frame is in, or where it was interrupted. */
	uint32_t location;
	/* Its stack pointer there; 0 if that is not known. */
	uint64_t sp;
};

struct call_chain {
	/* Innermost first. */
	struct chain_frame frames[NAMES_MAX_STACK_DEPTH];
	size_t count;
	/* It reaches the start of the thread. If not, it ends at the last frame that is sure. */
	bool whole;
	/* One of its innermost frames keeps a frame pointer. */
	bool has_frame_pointers;
	/* How much of a copy of the stack it takes, at least. */
	uint32_t needed_bytes;
	/* A frame stepper sets this to have so much copied in later samples, whatever their mode.
	 */
	uint32_t asked_bytes;
};

/* False if the chain is full. */
static inline bool call_chain_push(struct call_chain *chain, struct chain_frame frame)
{
	if (chain->count == NAMES_MAX_STACK_DEPTH)
		return false;
	chain->frames[chain->count++] = frame;
	return true;
}

static inline bool call_chain_add(struct call_chain *chain, const struct code_address *code)
{
	return call_chain_push(chain, (struct chain_frame){ code->function, code->location });
}

/* Where a walk stands. */
struct unwind_frame {
	struct registers registers;
	/* It was stopped at any instruction. If not, its program counter is a return address. */
	bool interrupted;
};

enum step_result {
	/* Nothing was changed: the code is for the unwinder to step through. */
	STEP_NOT_MINE,
	/* At least one frame was added, and `frame` is now the caller's. */
	STEP_DONE,
	/* The stack is cut off after the frames that were added. If there are none, the unwinder
	 * adds this one. */
	STEP_CANNOT,
};

/* Steps through the frames of code that it owns, such as a virtual machine's. It is asked first,
 * for each frame. It must forget the registers whose values in the caller it does not know. */
struct frame_stepper {
	enum step_result (*step)(void *context, struct unwind_frame *frame,
				 const struct stack_copy *stack, struct call_chain *chain);
	void *context;
};

struct unwinder {
	struct rule_cache *rules;
	struct code_finder finder;
	/* May be zeroed. */
	struct frame_stepper stepper;
};

/* Appends the thread's user frames to `chain`, and says there whether it is whole. */
void unwind(const struct unwinder *unwinder, const struct user_state *state,
	    struct call_chain *chain);
