/* Call frame information: how to get from one instruction's frame to its caller's, reduced
 * from a binary's unwind tables to a rule that takes a few loads to follow. */
#pragma once

#include "samptop/symbols/fde.h"
#include "samptop/unwind/dwarf_expr.h"

/* The most registers that calls preserve on any machine, with the link register in place of the
 * frame pointer. */
enum { CFI_MAX_SAVED = 11 };

/* The caller's registers. Has no padding, so that it can be a key. */
struct cfi_rule {
	/* Of the other registers, a bit each: those that are unchanged, and those in `saved`. */
	uint64_t kept_mask, saved_mask;
	struct reg_rule sp, fp, pc;
	struct reg_rule saved[CFI_MAX_SAVED];
	uint64_t flags;
};

enum cfi_flag {
	/* The caller was interrupted, so its address is not that after a call. */
	CFI_SIGNAL = 1 << 0,
	/* There is no caller, or none but the code that starts a thread. */
	CFI_OUTERMOST = 1 << 1,
	/* By its name it is outermost, but a program may have its own function of that name. */
	CFI_LIKELY_OUTERMOST = 1 << 2,
	/* No table covers the code, and the rule assumes a frame pointer. */
	CFI_GUESSED = 1 << 3,
	/* The function has code to set up a frame pointer before this address. */
	CFI_FRAME_SET_UP = 1 << 4,
	/* The function moves to another stack, so its stack pointer tells nothing. */
	CFI_SWITCHES_STACK = 1 << 5,
};

/* Adds the rule of a register, whose number must be higher than all that were added. */
static inline void cfi_rule_save(struct cfi_rule *rule, unsigned number, struct reg_rule saved)
{
	rule->saved[__builtin_popcountll(rule->saved_mask)] = saved;
	rule->saved_mask |= UINT64_C(1) << number;
}

/* How many bytes just before an address, and from it on, have the same rule. There may be more. */
struct cfi_extent {
	uint64_t back, ahead;
};

/* The rule at the FDE's address. Sets `rule` and `extent` only if it is found. */
enum fde_answer cfi_find_rule(const struct fde *fde, struct cfi_rule *rule,
			      struct cfi_extent *extent);
