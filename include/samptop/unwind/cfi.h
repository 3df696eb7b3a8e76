/* Call frame information: how to get from one instruction's frame to its caller's, reduced
 * from a binary's unwind tables to a rule that takes a few loads to follow. */
#pragma once

#include "samptop/symbols/fde.h"
#include "samptop/unwind/dwarf_expr.h"

/* Has no padding, so that it can be a key. */
struct cfi_rule {
	/* The caller's registers. */
	struct reg_rule regs[REG_COUNT];
	uint32_t flags;
};

enum cfi_flag {
	/* The caller was interrupted, so its address is not that after a call. */
	CFI_SIGNAL = 1 << 0,
	/* There is no caller, or none but the code that starts a thread. */
	CFI_OUTERMOST = 1 << 1,
	/* No table covers the code, and the rule assumes a frame pointer. */
	CFI_GUESSED = 1 << 2,
};

/* How many bytes just before an address, and from it on, have the same rule. There may be more. */
struct cfi_extent {
	uint64_t back, ahead;
};

/* The rule at the FDE's address. Sets `rule` and `extent` only if it is found. */
enum fde_answer cfi_find_rule(const struct fde *fde, struct cfi_rule *rule,
			      struct cfi_extent *extent);
