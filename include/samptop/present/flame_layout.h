/* Where the boxes of a flame graph go: the root on top, each callee below its caller. */
#pragma once

#include "samptop/base/vec.h"
#include "samptop/query/calls.h"

struct flame_box {
	size_t row; /* of the tree */
	int depth, x, width;
};

/* Callers come before their callees, and boxes of one depth from left to right. */
struct flame_boxes {
	struct flame_box *items;
	size_t count, capacity;
};

/* Gives the row `zoom` and its callers the whole width. Each box below is as wide as its value in
 * `weight`, and is left out if that comes to less than a column. */
void flame_layout(struct flame_boxes *boxes, const struct report *tree, const struct column *weight,
		  size_t zoom, int width);

enum flame_way { FLAME_LEFT, FLAME_RIGHT, FLAME_CALLER, FLAME_CALLEE };

/* The index of the box next to box `from`, or `from` if there is none. Of callees, the widest. */
size_t flame_neighbour(const struct flame_boxes *boxes, size_t from, enum flame_way way);
