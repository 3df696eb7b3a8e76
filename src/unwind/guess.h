/* Guesses what tables and registers do not tell of a frame, and takes a guess only if the code and
 * the stack bear it out. Each function is given the code that the walk's frame is in. */
#pragma once

#include "stack_walk.h"

/* For a rule with CFI_GUESSED. Corrects it if need be, and returns false if there is no telling. It
 * may add a frame that the rule would skip. */
bool guess_check_rule(struct stack_walk *walk, const struct code_address *code,
		      struct cfi_rule *rule, struct call_chain *chain);
/* Sets the frame pointer, which the rule needs, of a frame of which only the stack pointer is
 * known. */
void guess_frame_pointer(struct stack_walk *walk, const struct code_address *code,
			 const struct cfi_rule *rule);
/* Sets the register that the rule finds the caller's stack pointer by, if calls need not preserve
 * it. */
void guess_scratch_register(struct stack_walk *walk, const struct code_address *code,
			    const struct cfi_rule *rule);
/* Corrects a rule that has the caller's stack pointer in x86's red zone, which no copy holds. */
void guess_saved_stack_pointer(struct stack_walk *walk, const struct code_address *code,
			       struct cfi_rule *rule);
