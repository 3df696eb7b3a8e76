/* The list of strings. */
#include "samptop/base/strings.h"

#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"
#include "samptop/base/vec.h"

void strlist_add(struct strlist *list, const char *text)
{
	vec_push(list, str_dup(text));
}

void strlist_format(struct strlist *list, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = str_vformat(format, args);
	va_end(args);
	vec_push(list, text);
}

void strlist_extend(struct strlist *list, const struct strlist *more)
{
	vec_each (text, more)
		strlist_add(list, *text);
}

static size_t part_length(const char *text, char separator)
{
	size_t length = 0;

	for (int depth = 0; text[length] && (depth || text[length] != separator); length++) {
		if (strchr("[(", text[length]))
			depth++;
		else if (depth && strchr("])", text[length]))
			depth--;
	}
	return length;
}

void strlist_split(struct strlist *list, const char *text, char separator)
{
	while (*text) {
		size_t length = part_length(text, separator);
		AUTO_FREE char *part = str_ndup(text, length);
		const char *trimmed = text_trim(part);

		if (*trimmed)
			strlist_add(list, trimmed);
		text += length + (text[length] != '\0');
	}
}

int strlist_find(const struct strlist *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->items[i], text) == 0)
			return (int)i;
	return -1;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct strbuf joined = { 0 };

	for (size_t i = 0; i < list->count; i++)
		strbuf_format(&joined, "%s%s", i ? separator : "", list->items[i]);
	return strbuf_take(&joined);
}

void strlist_deinit(struct strlist *list)
{
	vec_each (text, list)
		free(*text);
	vec_deinit(list);
}
