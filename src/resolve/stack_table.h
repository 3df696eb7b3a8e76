/* Turns chains of frames into the stacks of one `struct names`. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/unwind/unwinder.h"

struct stack_table {
	struct names *names;
	/* The stacks that don't directly follow their caller's in the names. */
	struct keyset branches;
};

/* It must be the only one to add stacks to `names`. */
void stack_table_init(struct stack_table *table, struct names *names);
void stack_table_deinit(struct stack_table *table);
size_t stack_table_bytes(const struct stack_table *table);

/* The stack of at most NAMES_MAX_STACK_DEPTH frames, innermost first. Unless they are `whole`, it
 * has a root that marks it as cut off, for which the outermost frame may have to make room. */
uint32_t stack_table_add(struct stack_table *table, const struct chain_frame *frames, size_t count,
			 bool whole);
