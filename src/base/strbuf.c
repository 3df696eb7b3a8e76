/* The growable string. */
#include "samptop/base/strings.h"

#include <string.h>

#include "samptop/base/vec.h"

void strbuf_append(struct strbuf *buf, const void *bytes, size_t size)
{
	buf->data = vec_grow(buf->data, &buf->capacity, buf->length + size + 1, 1);
	if (size)
		memcpy(buf->data + buf->length, bytes, size);
	buf->length += size;
	buf->data[buf->length] = '\0';
}

void strbuf_add(struct strbuf *buf, const char *text)
{
	strbuf_append(buf, text, strlen(text));
}

void strbuf_format(struct strbuf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	strbuf_add(buf, text);
}

void strbuf_truncate(struct strbuf *buf, size_t length)
{
	if (length < buf->length) {
		buf->length = length;
		buf->data[length] = '\0';
	}
}

const char *strbuf_text(const struct strbuf *buf)
{
	return buf->data ? buf->data : "";
}

char *strbuf_take(struct strbuf *buf)
{
	char *text = buf->data ? buf->data : str_dup("");

	*buf = (struct strbuf){ 0 };
	return text;
}

void strbuf_deinit(struct strbuf *buf)
{
	free(buf->data);
	*buf = (struct strbuf){ 0 };
}
