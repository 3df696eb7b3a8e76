#include "samptop/query/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/mem.h"
#include "samptop/base/radix.h"

/* The top two bits of a key rank sound, thin and unknown values. */
#define THIN_KEY (UINT64_C(1) << 62)
#define UNKNOWN_KEY (UINT64_C(1) << 63)
#define SIGN_BIT (UINT64_C(1) << 63)

static uint64_t ascending_bits(double number)
{
	uint64_t bits;

	number += 0.0; /* makes -0 into 0 */
	memcpy(&bits, &number, sizeof bits);
	return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* The first letters, in an order that agrees with strcasecmp(). */
static uint64_t text_bits(const char *text)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < sizeof bits; i++) {
		unsigned char letter = (unsigned char)*text;

		bits = bits << 8 | (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
		text += letter != '\0';
	}
	return bits;
}

static uint64_t key_of(const struct value *value, bool reverse)
{
	if (!value->text && isnan(value->number))
		return UNKNOWN_KEY;
	uint64_t bits = value->text ? text_bits(value->text) : ~ascending_bits(value->number);

	return (reverse ? ~bits : bits) >> 2 | (value->marks & VALUE_THIN ? THIN_KEY : 0);
}

struct sorted_texts {
	/* By place. */
	const char **items;
	bool reverse;
};

static int compare_texts(const void *left, const void *right, void *context)
{
	const struct sorted_texts *texts = context;
	const struct ranked *a = left, *b = right;
	const char *a_text = texts->items[a->place], *b_text = texts->items[b->place];
	int order = a_text == b_text ? 0 : strcasecmp(a_text, b_text);

	if (order)
		return texts->reverse ? -order : order;
	return a->place < b->place ? -1 : 1;
}

/* Finishes the runs of texts that begin alike. */
static void sort_texts(struct ranked *items, size_t count, struct sorted_texts *texts)
{
	for (size_t from = 0, to = 0; from < count && items[from].key != UNKNOWN_KEY; from = to) {
		while (to < count && items[to].key == items[from].key)
			to++;
		qsort_r(items + from, to - from, sizeof *items, compare_texts, texts);
	}
}

uint32_t *sort_ids_new(size_t count)
{
	uint32_t *ids = mem_new(count, sizeof *ids);

	for (uint32_t i = 0; i < count; i++)
		ids[i] = i;
	return ids;
}

void sort_by_value(uint32_t *ids, size_t count, sort_reader *read, const void *context,
		   bool reverse)
{
	AUTO_FREE struct ranked *items = mem_resize(NULL, 2 * count, sizeof *items);
	AUTO_FREE const char **texts = NULL;

	for (uint32_t place = 0; place < count; place++) {
		uint32_t id = ids[place];
		struct value value = read(context, id);

		items[place] = (struct ranked){ key_of(&value, reverse), id, place };
		if (value.text && !texts)
			texts = mem_new(count, sizeof *texts);
		if (value.text)
			texts[place] = value.text;
	}
	struct ranked *sorted = radix_sort(items, items + count, count);

	if (texts)
		sort_texts(sorted, count, &(struct sorted_texts){ texts, reverse });
	for (size_t i = 0; i < count; i++)
		ids[i] = sorted[i].id;
}
