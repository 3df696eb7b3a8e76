#include "wire.h"

#include <string.h>

#include "samptop/base/text.h"

enum { MAX_NUMBER_BYTES = 10 };

static size_t encode_number(uint8_t *out, uint64_t number)
{
	size_t length = 0;

	for (; number >= 0x80; number >>= 7)
		out[length++] = (uint8_t)(number | 0x80);
	out[length++] = (uint8_t)number;
	return length;
}

void put_number(struct strbuf *out, uint64_t number)
{
	uint8_t bytes[MAX_NUMBER_BYTES];

	strbuf_append(out, bytes, encode_number(bytes, number));
}

uint64_t get_number(struct cursor *cursor, uint64_t max)
{
	uint64_t number = cursor_unsigned(cursor);

	return cursor_require(cursor, number <= max) ? number : 0;
}

size_t get_count(struct cursor *cursor, size_t max, size_t least_bytes)
{
	size_t count = (size_t)get_number(cursor, max);
	size_t room = (size_t)(cursor->end - cursor->at) / least_bytes;

	return cursor_require(cursor, count <= room) ? count : 0;
}

void put_text(struct strbuf *out, const char *text)
{
	if (text)
		strbuf_append(out, text, text_clip(text, WIRE_MAX_TEXT));
	strbuf_append(out, "", 1);
}

const char *get_text(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;
	size_t left = (size_t)(cursor->end - cursor->at), length = strnlen(text, left);

	if (!cursor_require(cursor, length < left && length <= WIRE_MAX_TEXT))
		return "";
	cursor->at += length + 1;
	return text;
}

static uint64_t load(const void *member, size_t size)
{
	if (size == sizeof(uint32_t))
		return *(const uint32_t *)member;
	return size == sizeof(uint16_t) ? *(const uint16_t *)member : *(const uint64_t *)member;
}

static void store(void *member, size_t size, uint64_t value)
{
	if (size == sizeof(uint32_t))
		*(uint32_t *)member = (uint32_t)value;
	else if (size == sizeof(uint16_t))
		*(uint16_t *)member = (uint16_t)value;
	else
		*(uint64_t *)member = value;
}

/* Makes small differences of either sign small numbers: 0, -1, 1, -2 become 0, 1, 2, 3. */
static uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

static void put_column(struct strbuf *out, struct field field, const char *rows, size_t row_size,
		       size_t count)
{
	uint8_t chunk[1024];
	size_t used = 0;
	uint64_t before = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t value = load(rows + i * row_size + field.offset, field.size);

		used += encode_number(chunk + used, field.delta ? zigzag(value - before) : value);
		before = value;
		if (used > sizeof chunk - MAX_NUMBER_BYTES || i == count - 1) {
			strbuf_append(out, chunk, used);
			used = 0;
		}
	}
}

/* Inlined for each size and kind of field, since this is most of the time of reading a result. */
__attribute__((always_inline)) static inline uint64_t decode_column(struct cursor *cursor,
								    char *member, size_t row_size,
								    size_t count, size_t size,
								    bool delta)
{
	/* A copy, which the compiler can keep in registers. */
	struct cursor own = *cursor;
	uint64_t value = 0, all_bits = 0;

	for (; count; count--, member += row_size) {
		uint64_t number = cursor_unsigned(&own);

		value = delta ? value + unzigzag(number) : number;
		all_bits |= value;
		store(member, size, value);
	}
	*cursor = own;
	return all_bits;
}

static void get_column(struct cursor *cursor, struct field field, char *rows, size_t row_size,
		       size_t count)
{
	char *first = rows + field.offset;
	uint64_t all_bits;

	if (field.size != sizeof(uint32_t))
		all_bits = decode_column(cursor, first, row_size, count, field.size, field.delta);
	else if (field.delta)
		all_bits = decode_column(cursor, first, row_size, count, sizeof(uint32_t), true);
	else
		all_bits = decode_column(cursor, first, row_size, count, sizeof(uint32_t), false);
	cursor_require(cursor, all_bits <= UINT64_MAX >> (64 - 8 * field.size));
}

void put_rows(struct strbuf *out, const struct shape *shape, const void *rows, size_t count)
{
	put_number(out, count);
	for (size_t i = 0; i < shape->field_count; i++)
		put_column(out, shape->fields[i], rows, shape->row_size, count);
}

void *get_rows(struct cursor *cursor, const struct shape *shape, size_t max, size_t *count)
{
	*count = get_count(cursor, max, shape->field_count);
	char *rows = mem_new(*count, shape->row_size);

	for (size_t i = 0; i < shape->field_count; i++)
		get_column(cursor, shape->fields[i], rows, shape->row_size, *count);
	if (cursor->failed)
		*count = 0;
	return rows;
}
