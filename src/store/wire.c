#include "wire.h"

#include <string.h>

#include "samptop/base/leb128.h"
#include "samptop/base/text.h"

void put_number(struct strbuf *out, uint64_t number)
{
	uint8_t bytes[LEB128_MAX_BYTES];

	strbuf_append(out, bytes, leb128_encode(bytes, number));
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
