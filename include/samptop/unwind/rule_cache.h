/* The rule that unwinds each instruction: from its binary's tables, or else a guess. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/symbols/binary.h"
#include "samptop/unwind/cfi.h"

#if defined(__aarch64__)
enum { HAS_LINK_REGISTER = 1 };
#else
enum { HAS_LINK_REGISTER = 0 };
#endif

#define RULE_NONE UINT32_MAX
#define CALL_UNREAD INT32_MIN

/* One instruction of a sampled process. It serves only one rule cache. */
struct code_address {
	/* In the binary's file. */
	uint64_t offset;
	/* Has the FDE and the code. NULL for code that comes from no file, such as a JIT's. */
	struct binary *binary;
	/* In the rule cache's names; 0 if nothing is mapped there. */
	uint32_t function, location;
	/* RULE_NONE until rule_cache_get() sets it. */
	uint32_t rule;
	/* If it is the last byte of a direct x86 call, how far beyond the call that leads; else 0.
	 * CALL_UNREAD until the unwinder needs it. Reading it for each sample would cost three
	 * quarters more CPU time where code has no tables. */
	int32_t call_distance;
};

struct rule_cache;

/* `names` must outlive it. */
struct rule_cache *rule_cache_new(const struct names *names);
void rule_cache_free(struct rule_cache *cache);

/* It lasts until the next call. */
const struct cfi_rule *rule_cache_get(struct rule_cache *cache, struct code_address *code,
				      unsigned word_size);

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
