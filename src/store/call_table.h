/* Encodes a segment's stacks by their calls. A function makes few distinct calls, so a stack's
 * function and call site go into a result as one small number: the index of that call among those
 * of the caller's function. Writer and reader each build the same table. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/base/vec.h"
#include "samptop/model/names.h"

/* All are numbers of the segment. */
struct saved_call {
	uint32_t caller_function; /* 0 for a stack's root */
	uint32_t site, callee;
};

struct saved_calls {
	struct saved_call *items;
	size_t count, capacity;
};

/* Every stack of the segment must pass through it, in order. */
struct call_table {
	/* A writer's finds the index of a call, and a reader's the call at an index. */
	struct keyset calls;
	/* By function: how many calls it has. */
	VEC(uint32_t) call_counts;
	/* By stack: its function. */
	VEC(uint32_t) functions;
};

void call_table_init_writer(struct call_table *table);
void call_table_init_reader(struct call_table *table);
void call_table_deinit(struct call_table *table);

/* If any of the stacks has a call site, replaces the function of each with its call's index,
 * appends the calls that are new to `fresh`, and returns true. */
bool call_table_encode(struct call_table *table, struct stack *stacks, size_t count,
		       struct saved_calls *fresh);

/* Takes calls that call_table_encode() found new. None before them may be missing. */
void call_table_add(struct call_table *table, const struct saved_call *calls, size_t count);
/* Takes the stacks from number `first` on, and undoes the encoding if they are `encoded`. Where the
 * call or the caller is lost, the function becomes unknown, and the result is false. */
bool call_table_decode(struct call_table *table, uint32_t first, struct stack *stacks, size_t count,
		       bool encoded);
