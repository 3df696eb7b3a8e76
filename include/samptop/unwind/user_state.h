/* What is known of a stopped thread's user half: the unwinder's input. */
#pragma once

#include <string.h>

#include "samptop/model/record.h"

/* A copy of `size` bytes of a stack, from the address `start` up. */
struct stack_copy {
	const void *bytes;
	uint64_t start, size;
};

/* Reads a word of 4 or 8 bytes. False unless the copy has all of it. */
static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address,
				   unsigned word_size, uint64_t *value)
{
	uint64_t offset = address - stack->start;
	uint32_t half;

	if (offset >= stack->size || stack->size - offset < word_size)
		return false;
	if (word_size == sizeof *value) {
		memcpy(value, (const char *)stack->bytes + offset, sizeof *value);
	} else {
		memcpy(&half, (const char *)stack->bytes + offset, sizeof half);
		*value = half;
	}
	return true;
}

struct user_state {
	/* The program counter must be known. Any other may be missing. */
	struct registers registers;
	struct stack_copy stack;
	/* The return addresses that the kernel found by following frame pointers, if any. */
	const uint64_t *returns;
	size_t return_count;
};

/* The state points into the sample. */
void user_state_of_sample(struct user_state *state, const struct record_sample *sample);
