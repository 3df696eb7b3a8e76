/* How the unwinder learns what code is at an address of the sampled process. */
#pragma once

#include "samptop/symbols/binary.h"

#define RULE_NONE UINT32_MAX

/* One instruction. */
struct code_address {
	/* In the binary's file. */
	uint64_t offset;
	/* Has the FDE and the code. NULL for code that comes from no file, such as a JIT's. */
	struct binary *binary;
	/* In the unwinder's names; 0 if nothing is mapped there. */
	uint32_t function, location;
	/* RULE_NONE at first. The unwinder sets it, and saves work if it finds it again. */
	uint32_t rule;
};

struct code_finder {
	/* Never NULL, and valid until the next call. */
	struct code_address *(*find)(void *context, uint64_t address);
	void *context;
};
