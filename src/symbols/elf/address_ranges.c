#include "address_ranges.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { KIND_BITS = 2, MAX_SIZE = 1 << (32 - KIND_BITS) };
/* How many symbols may lie inside another before the outer one is overlooked. */
enum { MAX_NESTED = 64 };

void address_ranges_add(struct address_ranges *ranges, uint64_t address, uint64_t size,
			enum range_kind kind, uint32_t value)
{
	uint64_t start = address - ranges->base;

	if (size && size < MAX_SIZE && start <= UINT32_MAX - size)
		vec_push(&ranges->unsorted,
			 (struct ranked){ start, (uint32_t)size << KIND_BITS | kind, value });
}

/* An open-ended range inside a sized one is a mere label. Any other ends where the next begins. */
static void settle_open_ends(struct address_ranges *ranges)
{
	struct code_range *items = ranges->list.items;
	size_t count = ranges->list.count, kept = 0;
	uint32_t sized_end = 0;

	for (size_t i = 0, next = 0; i < count; i++) {
		struct code_range range = items[i];

		for (; next < count && items[next].start == range.start; next++)
			if (items[next].kind != RANGE_OPEN_ENDED)
				sized_end = MAX(sized_end, range.start + items[next].size);
		if (range.kind == RANGE_OPEN_ENDED && range.start < sized_end)
			continue;
		if (range.kind == RANGE_OPEN_ENDED && next < count)
			range.size = MIN((uint32_t)range.size, items[next].start - range.start);
		items[kept++] = range;
	}
	ranges->list.count = kept;
}

/* The list takes over whichever buffer the sort left free. */
void address_ranges_sort(struct address_ranges *ranges)
{
	size_t count = ranges->unsorted.count;

	if (!count)
		return;
	struct ranked *added = TAKE(ranges->unsorted.items);
	struct ranked *spare = mem_resize(NULL, count, sizeof *spare);
	AUTO_FREE struct ranked *sorted = radix_sort(added, spare, count);
	struct code_range *items =
		mem_resize(sorted == added ? spare : added, count, sizeof *items);

	for (size_t i = 0; i < count; i++)
		items[i] = (struct code_range){ sorted[i].key, sorted[i].id >> KIND_BITS,
						sorted[i].id % (1 << KIND_BITS), sorted[i].place };
	vec_deinit(&ranges->unsorted);
	ranges->list.items = items;
	ranges->list.count = ranges->list.capacity = count;
	settle_open_ends(ranges);
}

void address_ranges_deinit(struct address_ranges *ranges)
{
	vec_deinit(&ranges->unsorted);
	vec_deinit(&ranges->list);
}

const struct code_range *address_ranges_before(const struct address_ranges *ranges,
					       uint64_t address)
{
	size_t low = 0, high = ranges->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (range_start(ranges, &ranges->list.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &ranges->list.items[low - 1] : NULL;
}

const struct code_range *address_ranges_find(const struct address_ranges *ranges, uint64_t address)
{
	const struct code_range *range = address_ranges_before(ranges, address);

	for (int tries = 0; range && tries < MAX_NESTED; tries++, range--) {
		if (range_contains(ranges, range, address))
			return range;
		if (range == ranges->list.items)
			break;
	}
	return NULL;
}
