/* Writes unsigned LEB128, which protobuf calls a varint. cursor.h reads it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LEB128_MAX_BYTES = 10 };

/* Returns how many bytes it took. */
static inline size_t leb128_encode(uint8_t out[LEB128_MAX_BYTES], uint64_t number)
{
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		out[size++] = (uint8_t)(number | 0x80);
	out[size++] = (uint8_t)number;
	return size;
}
