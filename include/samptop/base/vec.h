/* Growable arrays. A zeroed one is empty; growing moves the items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for `wanted` items in all. */
#define vec_reserve(vec, wanted)                                                                   \
	((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (wanted),                         \
				 sizeof(__typeof__(*(vec)->items))))
/* Appends a value, which must not refer to the vector's own items or count. */
#define vec_push(vec, ...)                                                                         \
	((void)vec_reserve(vec, (vec)->count + 1), (vec)->items[(vec)->count++] = (__VA_ARGS__))
#define vec_deinit(vec)                                                                            \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))
/* Loops with `item` as a pointer to each item. */
#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

void *vec_enlarge(void *items, size_t *capacity, size_t wanted, size_t item_size)
	__attribute__((returns_nonnull));

static inline void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	return items && wanted <= *capacity ? items
					    : vec_enlarge(items, capacity, wanted, item_size);
}
