#include "samptop/base/radix.h"

#include "samptop/base/mem.h"

struct ranked *radix_sort(struct ranked *items, struct ranked *spare, size_t count)
{
	uint64_t varying = 0;

	for (size_t i = 0; i < count; i++)
		varying |= items[i].key ^ items[0].key;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		uint32_t starts[257] = { 0 };
		struct ranked *sorted = spare;

		if (!(varying >> shift & 0xff))
			continue;
		for (size_t i = 0; i < count; i++)
			starts[(items[i].key >> shift & 0xff) + 1]++;
		for (size_t i = 1; i < ARRAY_SIZE(starts); i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < count; i++)
			sorted[starts[items[i].key >> shift & 0xff]++] = items[i];
		spare = items;
		items = sorted;
	}
	return items;
}
