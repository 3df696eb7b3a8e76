/* A cursor in a list that is longer than the screen. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

/* A step that reaches either end of any list. */
enum { STEP_ALL = 1 << 30 };

struct list_cursor {
	size_t index, top;
	/* Once the user has moved it, it follows the row with this identity. */
	bool pinned;
	uint64_t identity;
};

/* The item stays on the cursor's row of the screen or, with a `height`, goes to the middle. */
static inline void list_cursor_put(struct list_cursor *cursor, size_t index, uint64_t identity,
				   int height)
{
	size_t above = height ? (size_t)height / 2 : cursor->index - cursor->top;

	*cursor = (struct list_cursor){ index, index - MIN(index, above), identity != 0, identity };
}

/* The first of `height` rows to show, as near to `top` as keeps the cursor in view. */
static inline size_t scroll_top(size_t top, size_t cursor, size_t count, int height)
{
	size_t rows = MAX(height, 1);

	top = MIN(top, count > rows ? count - rows : 0);
	return cursor >= top + rows ? cursor - rows + 1 : MIN(top, cursor);
}

/* `index` moved by `step`, and stopped at the ends of `count` items. */
static inline size_t scroll_step(size_t index, long step, size_t count)
{
	long moved = MIN((long)index + step, (long)count - 1);

	return MAX(moved, 0);
}
