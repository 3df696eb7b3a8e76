/* A growable string, and a list of owned strings. Zeroed, each is empty. */
#pragma once

#include <stdbool.h>

#include "samptop/base/mem.h"

/* Holds any bytes, and keeps a NUL after them. */
struct strbuf {
	char *data;
	size_t length, capacity;
};

void strbuf_append(struct strbuf *buf, const void *bytes, size_t size);
void strbuf_add(struct strbuf *buf, const char *text);
void strbuf_format(struct strbuf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* Cuts the text to its first `length` bytes. */
void strbuf_truncate(struct strbuf *buf, size_t length);
/* Never NULL. */
const char *strbuf_text(const struct strbuf *buf);
/* Hands the text to the caller and leaves the buffer empty. */
char *strbuf_take(struct strbuf *buf);
void strbuf_deinit(struct strbuf *buf);

struct strlist {
	char **items;
	size_t count, capacity;
};

void strlist_add(struct strlist *list, const char *text);
void strlist_format(struct strlist *list, const char *format, ...) PRINTF_LIKE(2, 3);
void strlist_extend(struct strlist *list, const struct strlist *more);
/* Appends the parts of `text` between separators, trimmed, less the empty ones. A separator
 * inside [] or () does not split. */
void strlist_split(struct strlist *list, const char *text, char separator);
/* The index of `text` in any letter case, or -1. */
int strlist_find(const struct strlist *list, const char *text);
char *strlist_join(const struct strlist *list, const char *separator);
void strlist_deinit(struct strlist *list);
