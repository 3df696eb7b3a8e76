/* The state of one walk through a thread's frames. */
#pragma once

#include "samptop/model/stack_sizes.h"
#include "samptop/unwind/unwinder.h"

struct stack_walk {
	const struct unwinder *unwinder;
	const struct machine_abi *abi;
	/* The registers of the innermost frame, and the frame that is reached. */
	const struct registers *sampled;
	struct unwind_frame frame;
	struct stack_copy stack;
	/* The rest of the kernel's chain, while it starts at this frame's frame pointer. */
	const uint64_t *returns;
	size_t return_count;
	/* The longest copy that any load has asked for; and that, up to the last step which the
	 * kernel's chain could not have made alone. */
	uint32_t reach_bytes, needed_bytes;
	/* A frame record was met within the least copy. */
	bool met_record;
};

static inline bool walk_knows(const struct stack_walk *walk, unsigned number)
{
	return registers_know(&walk->frame.registers, number);
}

/* 0 if it is not known. */
static inline uint64_t walk_register(const struct stack_walk *walk, unsigned number)
{
	return registers_get(&walk->frame.registers, number);
}

static inline bool walk_load(struct stack_walk *walk, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - walk->stack.start;

	if (offset < STACK_COPY_MOST && offset + walk->abi->word_size > walk->reach_bytes)
		walk->reach_bytes = (uint32_t)offset + walk->abi->word_size;
	return stack_copy_read(&walk->stack, address, walk->abi->word_size, value);
}

/* Valid until the next call. */
static inline struct code_address *walk_code_at(const struct stack_walk *walk, uint64_t address)
{
	return walk->unwinder->finder.find(walk->unwinder->finder.context, address);
}

/* Valid until the next call. */
static inline const struct cfi_rule *walk_rule(const struct stack_walk *walk,
					       struct code_address *code)
{
	return rule_cache_get(walk->unwinder->rules, code, walk->frame.registers.machine);
}

static inline const struct function *walk_function(const struct stack_walk *walk, uint32_t id)
{
	return names_function(rule_cache_names(walk->unwinder->rules), id);
}
