/* The unwinder: turns a sample's user registers and stack bytes into frames. */
#pragma once

#include "samptop/model/record.h"
#include "samptop/unwind/rule_cache.h"

struct code_finder {
	/* Never NULL, and valid until the next call. */
	struct code_address *(*find)(void *context, uint64_t address);
	void *context;
};

struct chain_frame {
	uint32_t function;
	/* The last byte of the call that the frame is in, or where it was interrupted. */
	uint32_t location;
};

struct call_chain {
	/* Innermost first. */
	struct chain_frame frames[NAMES_MAX_STACK_DEPTH];
	size_t count;
	/* It reaches the start of the thread. If not, it ends at the last frame that is sure. */
	bool whole;
};

/* False if the chain is full. */
static inline bool call_chain_add(struct call_chain *chain, const struct code_address *code)
{
	if (chain->count == NAMES_MAX_STACK_DEPTH)
		return false;
	chain->frames[chain->count++] = (struct chain_frame){ code->function, code->location };
	return true;
}

/* Appends the sample's user frames to `chain`, and says there whether it is whole. */
void unwind(struct rule_cache *rules, const struct record_sample *sample, struct code_finder finder,
	    struct call_chain *chain);
