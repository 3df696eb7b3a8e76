/* Knows the functions that threads start in. A stack that gets as far as one of them lacks nothing
 * of the program's. */
#pragma once

#include "samptop/unwind/rule_cache.h"

/* CFI_OUTERMOST, CFI_LIKELY_OUTERMOST or 0, for code in a binary. Sets `ordinary` if it is 0 for
 * the whole function. */
unsigned outermost_flags(const struct names *names, const struct code_address *code,
			 bool *ordinary);
