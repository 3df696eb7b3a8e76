#include "spans.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { MAX_SIZE = 1 << 30, SPANS_PER_STRETCH = 8 };
enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
/* How many symbols may lie inside another before the outer one is overlooked. */
enum { MAX_NESTED = 64 };

void spans_add(struct spans *spans, uint64_t address, uint64_t size, enum span_kind kind,
	       uint32_t name)
{
	uint64_t start = address - spans->base;

	if (size && size < MAX_SIZE && start <= UINT32_MAX - size)
		vec_push(&spans->list, (struct span){ start, size, kind, name });
}

/* A radix sort: it is stable, and several times as fast as qsort on 100,000 symbols. */
static void sort_by_start(struct spans *spans)
{
	size_t count = spans->list.count;
	struct span *from = spans->list.items, *to = mem_resize(NULL, count, sizeof *to);

	for (unsigned shift = 0; shift < 32; shift += DIGIT_BITS) {
		uint32_t places[DIGITS + 1] = { 0 };
		struct span *sorted = to;

		for (size_t i = 0; i < count; i++)
			places[(from[i].start >> shift) % DIGITS + 1]++;
		for (size_t digit = 0; digit < DIGITS; digit++)
			places[digit + 1] += places[digit];
		for (size_t i = 0; i < count; i++)
			to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
		to = from;
		from = sorted;
	}
	free(to);
	spans->list.items = from;
	spans->list.capacity = count;
}

/* An open-ended span inside a sized one is a mere label. Any other ends where the next begins. */
static void settle_open_ends(struct spans *spans)
{
	struct span *items = spans->list.items;
	size_t count = spans->list.count, kept = 0;
	uint32_t sized_end = 0;

	for (size_t i = 0, next = 0; i < count; i++) {
		struct span span = items[i];

		for (; next < count && items[next].start == span.start; next++)
			if (items[next].kind != SPAN_OPEN_ENDED)
				sized_end = MAX(sized_end, span.start + items[next].size);
		if (span.kind == SPAN_OPEN_ENDED && span.start < sized_end)
			continue;
		if (span.kind == SPAN_OPEN_ENDED && next < count)
			span.size = MIN((uint32_t)span.size, items[next].start - span.start);
		items[kept++] = span;
	}
	spans->list.count = kept;
}

/* A search of the whole list would miss the cache at nearly every step. */
static void build_index(struct spans *spans)
{
	const struct span *items = spans->list.items;
	size_t count = spans->list.count;
	uint32_t end = 0;

	while ((uint64_t)items[count - 1].start >> spans->shift > count / SPANS_PER_STRETCH)
		spans->shift++;
	for (uint32_t i = 0; i < count; i++) {
		while (spans->index.count <= (uint64_t)items[i].start >> spans->shift)
			vec_push(&spans->index, i);
		spans->nested |= items[i].start + items[i].size < end;
		end = MAX(end, items[i].start + items[i].size);
	}
	vec_push(&spans->index, (uint32_t)count);
}

void spans_sort(struct spans *spans)
{
	if (!spans->list.count)
		return;
	sort_by_start(spans);
	settle_open_ends(spans);
	build_index(spans);
}

void spans_deinit(struct spans *spans)
{
	vec_deinit(&spans->list);
	vec_deinit(&spans->index);
}

static size_t stretch_of(const struct spans *spans, uint64_t address)
{
	return MIN((address - spans->base) >> spans->shift, spans->index.count - 2);
}

void spans_prefetch(const struct spans *spans, uint64_t address)
{
	if (!spans->list.count)
		return;
	const uint32_t *bounds = &spans->index.items[stretch_of(spans, address)];

	__builtin_prefetch(&spans->list.items[bounds[0] ? bounds[0] - 1 : 0]);
	__builtin_prefetch(&spans->list.items[(bounds[0] + bounds[1]) / 2]);
	__builtin_prefetch(&spans->list.items[bounds[1] ? bounds[1] - 1 : 0]);
}

struct span *spans_before(const struct spans *spans, uint64_t address)
{
	if (!spans->list.count || address < spans->base)
		return NULL;
	size_t stretch = stretch_of(spans, address);
	size_t low = spans->index.items[stretch], high = spans->index.items[stretch + 1];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (span_address(spans, &spans->list.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &spans->list.items[low - 1] : NULL;
}

struct span *spans_find(const struct spans *spans, uint64_t address)
{
	struct span *span = spans_before(spans, address);

	for (int tries = 0; span && tries < MAX_NESTED; tries++, span--) {
		if (span_contains(spans, span, address))
			return span;
		if (!spans->nested || span == spans->list.items)
			break;
	}
	return NULL;
}
