/* The rule that unwinds each instruction: from its binary's tables, or else a guess. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/unwind/cfi.h"
#include "samptop/unwind/code_address.h"

#if defined(__aarch64__)
enum { HAS_LINK_REGISTER = 1 };
#else
enum { HAS_LINK_REGISTER = 0 };
#endif

struct rule_cache;

struct rule_cache *rule_cache_new(const struct names *names);
void rule_cache_free(struct rule_cache *cache);

/* It lasts until the next call. */
const struct cfi_rule *rule_cache_get(struct rule_cache *cache, struct code_address *code,
				      unsigned word_size);
/* If `code` is the last byte of a direct x86 call, how far beyond the call it leads; else 0. */
int32_t rule_cache_call_distance(struct rule_cache *cache, const struct code_address *code);

/* For a function whose frame pointer points at its caller's, with the return address above. */
struct cfi_rule rule_with_frame(unsigned word_size);
/* For a function that has put `pushed` bytes on the stack, and changed no register. */
struct cfi_rule rule_without_frame(unsigned word_size, unsigned pushed);

/* Where a frame's record has its caller's frame pointer or return address. */
static inline struct reg_rule reg_rule_from_record(enum reg reg, unsigned word_size)
{
	return (struct reg_rule){ REG_RULE_LOAD, REG_FP,
				  .offset = reg == REG_PC ? (int32_t)word_size : 0 };
}
