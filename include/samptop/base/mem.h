/* Heap memory and scope cleanup. Running out of memory is fatal, so nothing here returns NULL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* Runs `function(&variable)` when the variable leaves its scope. */
#define AUTO(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE AUTO(mem_cleanup)
#define AUTO_CLOSE AUTO(fd_cleanup)
#define AUTO_FCLOSE AUTO(stream_cleanup)

/* Yields a pointer and clears the variable: how a value escapes its AUTO scope. */
#define TAKE(pointer)                                                                              \
	__extension__({                                                                            \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

/* Makes the heap keep what is freed. Every refresh takes and frees much the same memory, and a
 * page from the kernel can cost microseconds. */
void mem_keep_freed(void);
/* Gives back what it has kept. */
void mem_release_freed(void);

/* Zeroed memory for `count` items. */
void *mem_new(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
/* Like realloc: added memory is not zeroed. */
void *mem_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_dup(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* NULL gives NULL. */
char *str_dup(const char *text);
char *str_ndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *str_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *str_vformat(const char *format, va_list args) PRINTF_LIKE(1, 0);

void mem_cleanup(void *variable);
void fd_cleanup(const int *fd);
void stream_cleanup(FILE **stream);
