#include "samptop/present/flame_layout.h"

#include <math.h>
#include <sys/param.h>

static double weight_of(const struct report *tree, const struct column *weight, size_t row)
{
	double number = report_value(tree, row, weight).number;

	return number > 0 ? number : 0;
}

/* Edges are rounded, not widths, so that errors do not add up along a row. */
static void add_callees(struct flame_boxes *boxes, const struct report *tree,
			const struct column *weight, struct flame_box caller)
{
	double total = weight_of(tree, weight, caller.row), before = 0;

	for (size_t row = calls_node(tree, caller.row).first_child; row != CALL_NONE && total > 0;
	     row = calls_node(tree, row).next_sibling) {
		int left = (int)lround(MIN(before / total, 1) * caller.width);

		before += weight_of(tree, weight, row);
		int right = (int)lround(MIN(before / total, 1) * caller.width);

		if (right > left)
			vec_push(boxes, (struct flame_box){ row, caller.depth + 1, caller.x + left,
							    right - left });
	}
}

void flame_layout(struct flame_boxes *boxes, const struct report *tree, const struct column *weight,
		  size_t zoom, int width)
{
	size_t zoom_depth = calls_node(tree, zoom).depth;

	vec_reserve(boxes, zoom_depth + 1);
	boxes->count = zoom_depth + 1;
	for (size_t depth = zoom_depth + 1; depth-- > 0; zoom = calls_node(tree, zoom).parent)
		boxes->items[depth] = (struct flame_box){ zoom, (int)depth, 0, width };
	for (size_t i = zoom_depth; i < boxes->count; i++)
		add_callees(boxes, tree, weight, boxes->items[i]);
}

static bool overlap(const struct flame_box *a, const struct flame_box *b)
{
	return a->x < b->x + b->width && b->x < a->x + a->width;
}

size_t flame_neighbour(const struct flame_boxes *boxes, size_t from, enum flame_way way)
{
	const struct flame_box *items = boxes->items;
	size_t best = from;

	if (way == FLAME_LEFT || way == FLAME_RIGHT) {
		size_t next = way == FLAME_LEFT ? from - 1 : from + 1;

		return next < boxes->count && items[next].depth == items[from].depth ? next : from;
	}
	int depth = items[from].depth + (way == FLAME_CALLEE ? 1 : -1);

	for (size_t i = 0; i < boxes->count; i++)
		if (items[i].depth == depth && overlap(&items[i], &items[from]) &&
		    (best == from || items[i].width > items[best].width))
			best = i;
	return best;
}
