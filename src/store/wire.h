/* The numbers, texts and rows that bodies are made of, the same on every architecture. */
#pragma once

#include <stdint.h>

#include "samptop/base/cursor.h"
#include "samptop/base/strings.h"

enum { WIRE_MAX_TEXT = 16384, SHAPE_MAX_FIELDS = 7 };

void put_number(struct strbuf *out, uint64_t number);
uint64_t get_number(struct cursor *cursor, uint64_t max);
/* A number of things to come, which also fails if they cannot fit at `least_bytes` each. */
size_t get_count(struct cursor *cursor, size_t max, size_t least_bytes);

/* NULL is written as "". Longer texts than WIRE_MAX_TEXT are cut. */
void put_text(struct strbuf *out, const char *text);
/* Points into the cursor's bytes, and is not yet safe text. */
const char *get_text(struct cursor *cursor);

/* An unsigned member of a struct. */
struct field {
	uint8_t offset, size;
	/* Written as the difference from the row before. */
	bool delta;
	/* The table of names that it points into, or -1. */
	int table;
};

#define FIELD(type, member, delta, table)                                                          \
	{                                                                                          \
		offsetof(type, member), sizeof(((type *)0)->member), delta, table                  \
	}

/* The saved members of a struct. */
struct shape {
	size_t row_size, field_count;
	struct field fields[SHAPE_MAX_FIELDS];
};

/* Rows go field by field, so that like values lie together and compress. */
void put_rows(struct strbuf *out, const struct shape *shape, const void *rows, size_t count);
/* An array for the caller to free, also on failure. Members that are not saved are 0. */
void *get_rows(struct cursor *cursor, const struct shape *shape, size_t max, size_t *count);

/* The member of a row, for a field that points into a table. */
static inline uint32_t *field_reference(const struct field *field, void *row)
{
	return (uint32_t *)((char *)row + field->offset);
}
