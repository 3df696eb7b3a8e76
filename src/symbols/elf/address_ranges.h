/* A compact sorted table of the address ranges of code in one file. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "samptop/base/radix.h"
#include "samptop/base/vec.h"

enum range_kind {
	RANGE_PLAIN,
	/* Its symbol has no size, so `size` is only the most that it can be. */
	RANGE_OPEN_ENDED,
	/* An ifunc: the code chooses which function goes by this name. */
	RANGE_IFUNC,
};

struct code_range {
	uint32_t start; /* from the table's base */
	uint32_t size : 30, kind : 2;
	/* The caller's, such as where its name or its FDE is. */
	uint32_t value;
};

struct address_ranges {
	/* Set before adding. Code more than 4 GiB above it is left out. */
	uint64_t base;
	/* Until they are sorted: the start, the size with the kind, and the value. */
	VEC(struct ranked) unsorted;
	VEC(struct code_range) list;
};

void address_ranges_add(struct address_ranges *ranges, uint64_t address, uint64_t size,
			enum range_kind kind, uint32_t value);
/* Call after the last add. Ranges with one start stay in the order in which they were added. */
void address_ranges_sort(struct address_ranges *ranges);
void address_ranges_deinit(struct address_ranges *ranges);

/* The last range that starts at or before `address`, or NULL. */
const struct code_range *address_ranges_before(const struct address_ranges *ranges,
					       uint64_t address);
/* The innermost range that contains `address`, or NULL. Its aliases come just before it. */
const struct code_range *address_ranges_find(const struct address_ranges *ranges, uint64_t address);

static inline uint64_t range_start(const struct address_ranges *ranges,
				   const struct code_range *range)
{
	return ranges->base + range->start;
}

static inline bool range_contains(const struct address_ranges *ranges,
				  const struct code_range *range, uint64_t address)
{
	return address - range_start(ranges, range) < range->size;
}
