/* Joins a thread's script frames to its native ones. A script's stack begins with its outermost
 * function: how the interpreter came to run that is the same every time, and often out of reach. */
#pragma once

#include "script_names.h"
#include "tasks.h"

/* Whether it is a script's function, rather than native or one of the runtime's stubs. */
bool script_chain_is_script(const struct names *names, uint32_t function);

/* Puts the frames that each call of the interpreter's loop runs in place of that call. With NULL
 * for `frames`, or if they do not fit the chain, it ends in a frame that says they were not read.
 * Returns false, and leaves the chain alone, if the thread runs no script. */
bool script_chain_join(struct call_chain *chain, struct script_names *names,
		       const struct process *process, const struct script_stack *frames);
/* For a plan without stacks, leaves only the way from a sample to its script function. */
void script_chain_shorten(struct call_chain *chain, const struct names *names);
/* The innermost frame that is not the kernel's. A joined chain has one, unless it is full. */
struct chain_frame script_chain_user_frame(const struct call_chain *chain,
					   const struct names *names);
