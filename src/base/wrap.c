#include "samptop/base/wrap.h"

#include <string.h>

#include "samptop/base/text.h"

static const char *line_end(const char *text, int width)
{
	const char *end = text_head_end(text, width), *newline = memchr(text, '\n', end - text);

	if (newline || !*end || *end == '\n')
		return newline ? newline : end;
	for (const char *space = end; space > text; space--)
		if (*space == ' ')
			return space;
	if (end == text)
		text_next(&end);
	return end;
}

void text_wrap(const char *text, int width, struct strlist *lines)
{
	do {
		const char *end = line_end(text, width);

		strlist_format(lines, "%.*s", (int)(end - text), text);
		text = end + (*end == ' ' || *end == '\n');
	} while (*text);
}
