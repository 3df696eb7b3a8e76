/* The rule that unwinds each instruction: from its binary's tables, or else a guess. */
#pragma once

#include "samptop/model/names.h"
#include "samptop/symbols/binary.h"
#include "samptop/unwind/cfi.h"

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
	/* CALL_UNREAD until the unwinder needs the call that ends here. Reading it for each sample
	 * would cost three quarters more CPU time where code has no tables. */
	int32_t call_distance;
};

struct rule_cache;

/* `names` must outlive it. */
struct rule_cache *rule_cache_new(const struct names *names);
void rule_cache_free(struct rule_cache *cache);

/* It lasts until the next call. */
const struct cfi_rule *rule_cache_get(struct rule_cache *cache, struct code_address *code,
				      enum machine machine);
const struct names *rule_cache_names(const struct rule_cache *cache);
