#include "samptop/base/mem.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/vec.h"

static void *must(void *memory)
{
	if (!memory) {
		fputs("samptop: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void mem_keep_freed(void)
{
	mallopt(M_MMAP_THRESHOLD, 8 << 20);
	mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

void mem_release_freed(void)
{
	malloc_trim(0);
}

void *mem_new(size_t count, size_t size)
{
	return must(calloc(count ? count : 1, size ? size : 1));
}

void *mem_resize(void *items, size_t count, size_t size)
{
	return must(reallocarray(items, count ? count : 1, size ? size : 1));
}

void *mem_dup(const void *items, size_t count, size_t size)
{
	void *copy = mem_resize(NULL, count, size);

	return count ? memcpy(copy, items, count * size) : copy;
}

char *str_dup(const char *text)
{
	return text ? must(strdup(text)) : NULL;
}

char *str_ndup(const char *text, size_t length)
{
	return must(strndup(text, length));
}

char *str_vformat(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *str_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = str_vformat(format, args);
	va_end(args);
	return text;
}

void mem_cleanup(void *variable)
{
	free(*(void **)variable);
}

void fd_cleanup(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

void stream_cleanup(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

void *vec_enlarge(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity ? *capacity * 2 : 4;

	*capacity = wanted > doubled ? wanted : doubled;
	return mem_resize(items, *capacity, item_size);
}
