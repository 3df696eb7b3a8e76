/* Where the boxes of a flame graph go: the root on top, each callee below its caller. */
#pragma once

#include "samptop/base/vec.h"
#include "samptop/query/calls.h"

struct flame_box {
	size_t row; /* of the tree */
	int depth, x, width;
	/* The columns below it, from `narrow_x`, of the callees that are too narrow for a box. */
	int narrow_x, narrow_width;
};

/* Callers come before their callees, and boxes of one depth from left to right. */
struct flame_boxes {
	struct flame_box *items;
	size_t count, capacity;
};

/* Gives the row `zoom` and its callers the whole width. Each box below is as wide as its value in
 * `weight`. Frames that every system call or thread has get no box, and their callees move up;
 * but not the innermost functions, with which an `inverted` tree begins. */
void flame_layout(struct flame_boxes *boxes, const struct report *tree, const struct column *weight,
		  size_t zoom, int width, bool inverted);

enum flame_way { FLAME_LEFT, FLAME_RIGHT, FLAME_CALLER, FLAME_CALLEE };

/* The index of the box next to box `from`, or `from` if there is none. Of callees, the widest. */
size_t flame_neighbour(const struct flame_boxes *boxes, size_t from, enum flame_way way);
