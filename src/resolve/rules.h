/* The rule that unwinds each place: from its binary's tables, or else a guess. */
#pragma once

#include "locator.h"
#include "samptop/unwind/cfi.h"

#if defined(__aarch64__)
enum { HAS_LINK_REGISTER = 1 };
#else
enum { HAS_LINK_REGISTER = 0 };
#endif

struct rules;

struct rules *rules_new(void);
void rules_free(struct rules *rules);
/* Goes with locator_use_names(). */
void rules_use_names(struct rules *rules, const struct names *names);

/* It lasts until the next call. */
const struct cfi_rule *rules_get(struct rules *rules, struct place *place, unsigned word_size);
/* If `place` is the last byte of a direct x86 call, how far beyond the call it leads; else 0. */
int32_t rules_call_distance(struct rules *rules, const struct place *place);

/* For a function whose frame pointer points at its caller's, with the return address above. */
struct cfi_rule rule_with_frame(unsigned word_size);
/* For a function that has put `pushed` bytes on the stack, and changed no register. */
struct cfi_rule rule_without_frame(unsigned word_size, unsigned pushed);

/* Where a frame's record has its caller's frame pointer or return address. */
static inline struct recipe recipe_from_record(enum reg reg, unsigned word_size)
{
	return (struct recipe){ RECIPE_LOAD, REG_FP,
				.offset = reg == REG_PC ? (int32_t)word_size : 0 };
}
