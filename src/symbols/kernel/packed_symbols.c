#include "packed_symbols.h"

#include <string.h>
#include <sys/param.h>

#include "../symbol_name.h"

/* A symbol is: the distance from the last, 7 bits a byte; the number of bytes that its name
 * shares with the last; the number of further bytes; and those. */
enum { BLOCK_SYMBOLS = 32, MAX_SYMBOL_BYTES = 10 + 2 + PACKED_NAME_SIZE };

void packed_symbols_add(struct packed_symbols *table, uint64_t address, const char *name,
			size_t length)
{
	struct packed_symbol *last = &table->last;
	size_t shared = 0;

	if (address < last->address)
		return;
	/* Aliases stay in one block, unless there is no end of them. */
	if (!table->blocks.count ||
	    table->count >= BLOCK_SYMBOLS * (address == last->address ? 4 : 1)) {
		vec_push(&table->blocks, (struct packed_block){ address, table->bytes.count });
		table->count = 0;
		last->address = address;
		last->name[0] = '\0';
	}
	length = MIN(length, PACKED_NAME_SIZE - 1);
	while (shared < length && name[shared] && name[shared] == last->name[shared])
		shared++;
	vec_reserve(&table->bytes, table->bytes.count + MAX_SYMBOL_BYTES);
	uint8_t *out = table->bytes.items + table->bytes.count;
	uint64_t distance = address - last->address;

	for (; distance >= 0x80; distance >>= 7)
		*out++ = (uint8_t)(distance | 0x80);
	*out++ = (uint8_t)distance;
	*out++ = (uint8_t)shared;
	*out++ = (uint8_t)(length - shared);
	out = mempcpy(out, name + shared, length - shared);
	table->bytes.count = (size_t)(out - table->bytes.items);
	table->count++;
	last->address = address;
	*(char *)mempcpy(last->name, name, length) = '\0';
}

void packed_symbols_deinit(struct packed_symbols *table)
{
	vec_deinit(&table->bytes);
	vec_deinit(&table->blocks);
	*table = (struct packed_symbols){ 0 };
}

static const uint8_t *add_distance(const uint8_t *at, uint64_t *address)
{
	unsigned shift = 0;

	do {
		*address += (uint64_t)(*at & 0x7f) << shift;
		shift += 7;
	} while (*at++ & 0x80);
	return at;
}

/* Turns `symbol` into the next one, and returns where the one after that begins. */
static const uint8_t *unpack(const uint8_t *at, struct packed_symbol *symbol)
{
	at = add_distance(at, &symbol->address);
	size_t shared = at[0], further = at[1];

	*(char *)mempcpy(symbol->name + shared, at + 2, further) = '\0';
	return at + 2 + further;
}

/* The last address of a block that is not above `limit`. `start` is the block's first. */
static uint64_t last_address(const uint8_t *at, const uint8_t *end, uint64_t start, uint64_t limit)
{
	for (uint64_t next = start; at < end; start = next, at += 2 + at[1]) {
		at = add_distance(at, &next);
		if (next > limit)
			break;
	}
	return start;
}

bool packed_symbols_find(const struct packed_symbols *table, uint64_t address,
			 struct packed_symbol *out)
{
	const struct packed_block *blocks = table->blocks.items;
	size_t low = 0, high = table->blocks.count;

	/* Nothing says where the last symbol ends. */
	if (!high || address < blocks[0].address || address >= table->last.address)
		return false;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (blocks[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	const uint8_t *at = table->bytes.items + blocks[low].at;
	const uint8_t *end = table->bytes.items +
			     (high < table->blocks.count ? blocks[high].at : table->bytes.count);
	struct packed_symbol symbol = { blocks[low].address };

	out->address = last_address(at, end, symbol.address, address);
	*out->name = '\0';
	while (at < end && symbol.address <= out->address) {
		at = unpack(at, &symbol);
		if (symbol.address == out->address &&
		    (!*out->name ||
		     (*symbol.name && symbol_name_is_better(symbol.name, out->name))))
			*out = symbol;
	}
	return *out->name;
}
