/* Symbols without sizes, in the order of their addresses, each stored as its difference from
 * the one before, which saves over a MiB for a kernel. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "samptop/base/vec.h"

/* Longer names are cut. */
enum { PACKED_NAME_SIZE = 256 };

struct packed_symbol {
	uint64_t address;
	/* Empty where code ends. */
	char name[PACKED_NAME_SIZE];
};

struct packed_block {
	uint64_t address;
	size_t at;
};

struct packed_symbols {
	VEC(uint8_t) bytes;
	/* Where unpacking can begin. */
	VEC(struct packed_block) blocks;
	size_t count;
	struct packed_symbol last;
};

/* A symbol below the last one is left out. */
void packed_symbols_add(struct packed_symbols *table, uint64_t address, const char *name);
void packed_symbols_deinit(struct packed_symbols *table);
/* The symbol that runs over `address` up to the next one, by the best of its names. */
bool packed_symbols_find(const struct packed_symbols *table, uint64_t address,
			 struct packed_symbol *out);
