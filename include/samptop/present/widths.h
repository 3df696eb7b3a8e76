/* Shares a line's width among columns. */
#pragma once

#include <stddef.h>

struct width_request {
	int least, most;
	/* The lowest rank gets room first; of equal ranks, the leftmost. */
	int rank;
	/* The answer: 0 if it is left out. */
	int width;
};

/* Admits columns by rank until one does not fit, then shares what is left among those that can
 * grow. Columns of rank 0 are always admitted, cut short if need be. */
void widths_share(struct width_request *widths, size_t count, int width);
