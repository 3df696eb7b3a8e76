/* Call frame information: how to get from one instruction's frame to its caller's, boiled down
 * from a binary's unwind tables to a rule that takes a few loads to follow. */
#pragma once

#include "binary/binary.h"

/* The registers that unwinding follows. The extra one is rbx on x86, which the dynamic linker
 * keeps its frame in, and the link register on Arm. */
enum reg { REG_SP, REG_FP, REG_EXTRA, REG_PC, REG_COUNT };

/* How to compute a value from a frame's registers. Zeroed, it cannot be. */
struct recipe {
	enum { RECIPE_NONE, RECIPE_SUM, RECIPE_LOAD } kind : 8;
	enum reg base : 8;
	/* A sum is `base + offset`; a load is the word at that address, plus `addend`. */
	int16_t addend;
	int32_t offset;
};

/* Has no padding, so that it can be a key. */
struct cfi_rule {
	/* The caller's registers. */
	struct recipe recipes[REG_COUNT];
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

/* The open unwind tables, within a bound on memory. */
struct cfi_tables;

struct cfi_tables *cfi_tables_new(void);
void cfi_tables_free(struct cfi_tables *tables);
void cfi_tables_tidy(struct cfi_tables *tables);

enum cfi_answer { CFI_FOUND, CFI_NOT_COVERED, CFI_UNREADABLE };

/* Sets `rule` only if it is found. */
enum cfi_answer cfi_find_rule(struct cfi_tables *tables, struct binary *binary,
			      uint64_t file_offset, struct cfi_rule *rule);
