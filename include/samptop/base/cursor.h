/* Reads numbers from bytes that cannot be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* After the first fault it stays failed and yields zeros, so a decoder checks once, at its end. */
struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .end = (const uint8_t *)bytes + size };
}

/* Fails the cursor unless `condition` holds. Returns whether the cursor is still good. */
static inline bool cursor_require(struct cursor *cursor, bool condition)
{
	if (!condition) {
		cursor->failed = true;
		cursor->at = cursor->end;
	}
	return !cursor->failed;
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (!cursor_require(cursor, size <= (uint64_t)(cursor->end - start)))
		return *cursor;
	cursor->at += size;
	return cursor_over(start, size);
}

#define cursor_next(source, type)                                                                  \
	__extension__({                                                                            \
		struct cursor bytes_ = cursor_take(source, sizeof(type));                          \
		type value_ = 0;                                                                   \
		if (!bytes_.failed)                                                                \
			memcpy(&value_, bytes_.at, sizeof value_);                                 \
		value_;                                                                            \
	})

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint64_t byte = *cursor->at++;

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | ~UINT64_C(0x7f) << shift : value;
	}
	cursor_require(cursor, false);
	return 0;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor)
{
	if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, true))
		return *cursor->at++;
	return cursor_leb128(cursor, false);
}

/* In two's complement, so that sums and products wrap instead of overflowing. */
static inline uint64_t cursor_signed(struct cursor *cursor)
{
	return cursor_leb128(cursor, true);
}
