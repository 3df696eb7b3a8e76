#include "row_layout.h"

#include "samptop/base/leb128.h"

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

void put_column(struct strbuf *out, const struct row_field *field, const void *rows,
		size_t row_size, size_t count)
{
	uint8_t chunk[1024];
	size_t used = 0;
	uint64_t before = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t value =
			load((const char *)rows + i * row_size + field->offset, field->size);

		used += leb128_encode(chunk + used, field->delta ? zigzag(value - before) : value);
		before = value;
		if (used > sizeof chunk - LEB128_MAX_BYTES || i == count - 1) {
			strbuf_append(out, chunk, used);
			used = 0;
		}
	}
}

void get_column(struct cursor *cursor, const struct row_field *field, void *rows, size_t row_size,
		size_t count)
{
	/* Copies, which no store to a row can change. */
	struct cursor own = *cursor;
	const struct row_field column = *field;
	uint64_t value = 0, all_bits = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t number = cursor_unsigned(&own);

		value = column.delta ? value + unzigzag(number) : number;
		all_bits |= value;
		store((char *)rows + i * row_size + column.offset, column.size, value);
	}
	*cursor = own;
	cursor_require(cursor, all_bits <= UINT64_MAX >> (64 - 8 * column.size));
}

bool column_is_zero(const struct row_field *field, const void *rows, size_t row_size, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (load((const char *)rows + i * row_size + field->offset, field->size))
			return false;
	return true;
}

void put_rows(struct body_writer *body, const struct row_layout *layout, const void *rows,
	      size_t count)
{
	bool needed[SECTION_COUNT] = { false };

	needed[layout->section] = true;
	each_field (field, layout)
		if (!needed[field->section])
			needed[field->section] =
				!column_is_zero(field, rows, layout->row_size, count);
	put_number(&body->sections[layout->section], count);
	each_field (field, layout)
		if (needed[field->section])
			put_column(&body->sections[field->section], field, rows, layout->row_size,
				   count);
}

void *get_rows(struct body_reader *body, const struct row_layout *layout, size_t max, size_t *count)
{
	size_t least_bytes = 0;

	each_field (field, layout)
		least_bytes += field->section == layout->section;
	*count = get_count(&body->sections[layout->section], max, least_bytes);
	void *rows = mem_new(*count, layout->row_size);

	each_field (field, layout)
		if (body_has(body, field->section))
			get_column(&body->sections[field->section], field, rows, layout->row_size,
				   *count);
	if (body_failed(body))
		*count = 0;
	return rows;
}
