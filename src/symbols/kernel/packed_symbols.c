#include "packed_symbols.h"

#include <string.h>

#include "../symbol_name.h"
#include "samptop/base/cursor.h"
#include "samptop/base/leb128.h"

/* A symbol is: the distance from the last, as LEB128; the number of bytes that its name
 * shares with the last; the number of further bytes; and those. */
enum { BLOCK_SYMBOLS = 32, MAX_SYMBOL_BYTES = LEB128_MAX_BYTES + 2 + PACKED_NAME_SIZE };

void packed_symbols_add(struct packed_symbols *table, uint64_t address, const char *name)
{
	struct packed_symbol *last = &table->last;
	size_t length = strnlen(name, PACKED_NAME_SIZE - 1), shared = 0;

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
	while (shared < length && name[shared] == last->name[shared])
		shared++;
	vec_reserve(&table->bytes, table->bytes.count + MAX_SYMBOL_BYTES);
	uint8_t *out = table->bytes.items + table->bytes.count;

	out += leb128_encode(out, address - last->address);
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

/* Turns `symbol` into the next one, unless that lies above `limit`. */
static bool unpack(struct cursor *block, struct packed_symbol *symbol, uint64_t limit)
{
	uint64_t distance = cursor_unsigned(block);
	size_t shared = cursor_next(block, uint8_t), further = cursor_next(block, uint8_t);
	struct cursor text = cursor_take(block, further);

	if (text.failed || distance > limit - symbol->address)
		return false;
	symbol->address += distance;
	*(char *)mempcpy(symbol->name + shared, text.at, further) = '\0';
	return true;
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
	size_t end = high < table->blocks.count ? blocks[high].at : table->bytes.count;
	struct cursor block =
		cursor_over(table->bytes.items + blocks[low].at, end - blocks[low].at);
	struct packed_symbol symbol = *out = (struct packed_symbol){ blocks[low].address };

	while (unpack(&block, &symbol, address))
		if (symbol.address != out->address || !*out->name ||
		    (*symbol.name && symbol_name_is_better(symbol.name, out->name)))
			*out = symbol;
	return *out->name;
}
