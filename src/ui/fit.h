/* Shares a line's width among columns, and keeps a cursor in view. */
#pragma once

#include <stddef.h>

struct slot {
	int least, most;
	/* The lowest rank gets room first; of equal ranks, the leftmost. */
	int rank;
	/* The answer: 0 if it is left out. */
	int width;
};

/* Admits slots by rank until one does not fit, then shares what is left among those that can grow.
 * Slots of rank 0 are always admitted, cut short if need be. */
void fit_slots(struct slot *slots, size_t count, int width);

/* The first of `height` rows to show, as near to `top` as keeps the cursor in view. */
size_t fit_scroll(size_t top, size_t cursor, size_t count, int height);
/* `index` moved by `step`, and stopped at the ends of `count` items. */
size_t fit_step(size_t index, long step, size_t count);
