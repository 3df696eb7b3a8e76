#include "address_ranges.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { KIND_BITS = 2, MAX_SIZE = 1 << (32 - KIND_BITS), RANGES_PER_BUCKET = 8 };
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

/* The list takes over whichever buffer the sort left free. */
static void sort_by_start(struct address_ranges *ranges)
{
	size_t count = ranges->unsorted.count;
	struct ranked *added = TAKE(ranges->unsorted.items);
	struct ranked *spare = mem_resize(NULL, count, sizeof *spare);
	AUTO_FREE struct ranked *sorted = radix_sort(added, spare, count);
	struct address_range *items =
		mem_resize(sorted == added ? spare : added, count, sizeof *items);

	for (size_t i = 0; i < count; i++)
		items[i] =
			(struct address_range){ sorted[i].key, sorted[i].id >> KIND_BITS,
						sorted[i].id % (1 << KIND_BITS), sorted[i].place };
	vec_deinit(&ranges->unsorted);
	ranges->list.items = items;
	ranges->list.count = ranges->list.capacity = count;
}

/* An open-ended range inside a sized one is a mere label. Any other ends where the next begins. */
static void settle_open_ends(struct address_ranges *ranges)
{
	struct address_range *items = ranges->list.items;
	size_t count = ranges->list.count, kept = 0;
	uint32_t sized_end = 0;

	for (size_t i = 0, next = 0; i < count; i++) {
		struct address_range range = items[i];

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

/* A search of the whole list would miss the cache at nearly every step. */
static void build_index(struct address_ranges *ranges)
{
	const struct address_range *items = ranges->list.items;
	size_t count = ranges->list.count;
	uint32_t end = 0;

	while ((uint64_t)items[count - 1].start >> ranges->shift > count / RANGES_PER_BUCKET)
		ranges->shift++;
	for (uint32_t i = 0; i < count; i++) {
		while (ranges->index.count <= (uint64_t)items[i].start >> ranges->shift)
			vec_push(&ranges->index, i);
		ranges->nested |= items[i].start + items[i].size < end;
		end = MAX(end, items[i].start + items[i].size);
	}
	vec_push(&ranges->index, (uint32_t)count);
}

void address_ranges_sort(struct address_ranges *ranges)
{
	if (!ranges->unsorted.count)
		return;
	sort_by_start(ranges);
	settle_open_ends(ranges);
	build_index(ranges);
}

void address_ranges_deinit(struct address_ranges *ranges)
{
	vec_deinit(&ranges->unsorted);
	vec_deinit(&ranges->list);
	vec_deinit(&ranges->index);
}

static size_t bucket_of(const struct address_ranges *ranges, uint64_t address)
{
	return MIN((address - ranges->base) >> ranges->shift, ranges->index.count - 2);
}

void address_ranges_prefetch(const struct address_ranges *ranges, uint64_t address)
{
	if (!ranges->list.count)
		return;
	const uint32_t *bounds = &ranges->index.items[bucket_of(ranges, address)];

	__builtin_prefetch(&ranges->list.items[bounds[0] ? bounds[0] - 1 : 0]);
	__builtin_prefetch(&ranges->list.items[(bounds[0] + bounds[1]) / 2]);
	__builtin_prefetch(&ranges->list.items[bounds[1] ? bounds[1] - 1 : 0]);
}

const struct address_range *address_ranges_before(const struct address_ranges *ranges,
						  uint64_t address)
{
	if (!ranges->list.count || address < ranges->base)
		return NULL;
	size_t bucket = bucket_of(ranges, address);
	size_t low = ranges->index.items[bucket], high = ranges->index.items[bucket + 1];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (range_start(ranges, &ranges->list.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &ranges->list.items[low - 1] : NULL;
}

const struct address_range *address_ranges_find(const struct address_ranges *ranges,
						uint64_t address)
{
	const struct address_range *range = address_ranges_before(ranges, address);

	for (int tries = 0; range && tries < MAX_NESTED; tries++, range--) {
		if (range_contains(ranges, range, address))
			return range;
		if (!ranges->nested || range == ranges->list.items)
			break;
	}
	return NULL;
}
