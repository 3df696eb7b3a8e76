#include "samptop/present/flame_layout.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* A narrower box could not show a name. */
#define LEAST_WIDTH 5.5

struct flame_source {
	const struct report *tree;
	const struct column *weight;
	bool inverted;
};

struct row_list {
	size_t *items;
	size_t count, capacity;
};

static bool is_boilerplate(const struct flame_source *source, size_t row)
{
	static const char *const kernel_prefixes[] = {
		"entry_SYSCALL", "do_syscall_64",  "x64_sys_call",  "asm_exc_", "asm_sysvec_",
		"asm_common_",   "exc_page_fault", "ret_from_fork", "el0t_64_", "el0_svc",
		"do_el0_svc",    "invoke_syscall", "el0_da",        "el1h_64_",
	};
	static const char *const user_prefixes[] = { "__libc_start_" };
	struct call_node node = calls_node(source->tree, row);
	struct row_info info = report_row(source->tree, row);
	bool kernel = info.module_flags & MODULE_KERNEL;
	size_t count = kernel ? ARRAY_SIZE(kernel_prefixes) : ARRAY_SIZE(user_prefixes);

	if (!row || !info.function ||
	    (source->inverted ? !node.parent : node.first_child == CALL_NONE))
		return false;
	for (size_t i = 0; i < count; i++)
		if (text_starts_with(info.function, (kernel ? kernel_prefixes : user_prefixes)[i]))
			return true;
	return strcmp(info.function, "_start") == 0;
}

static void list_callees(const struct flame_source *source, size_t caller, struct row_list *rows)
{
	for (size_t row = calls_node(source->tree, caller).first_child; row != CALL_NONE;
	     row = calls_node(source->tree, row).next_sibling)
		if (is_boilerplate(source, row))
			list_callees(source, row, rows);
		else
			vec_push(rows, row);
}

static double weight_of(const struct flame_source *source, size_t row)
{
	double number = report_value(source->tree, row, source->weight).number;

	return number > 0 ? number : 0;
}

/* Edges are rounded, not widths, so that errors do not add up along a row. */
static void add_callees(struct flame_boxes *boxes, const struct flame_source *source, size_t index)
{
	struct flame_box caller = boxes->items[index];
	double total = weight_of(source, caller.row), edge = 0, narrow = 0;
	struct row_list rows = { 0 };
	int left = 0;

	if (total > 0)
		list_callees(source, caller.row, &rows);
	vec_each (row, &rows) {
		double width = weight_of(source, *row) / total * caller.width;

		if (width < MIN(LEAST_WIDTH, caller.width * 0.9)) {
			narrow += width;
			continue;
		}
		edge += width;
		int right = MIN((int)lround(edge), caller.width);

		if (right > left)
			vec_push(boxes, (struct flame_box){ *row, caller.depth + 1, caller.x + left,
							    right - left });
		left = right;
	}
	/* The root has no time of its own, so the rest is of paths that the tree left out. */
	if (!caller.row && total > 0)
		narrow = caller.width;
	boxes->items[index].narrow_x = caller.x + left;
	boxes->items[index].narrow_width = MIN((int)lround(edge + narrow), caller.width) - left;
	vec_deinit(&rows);
}

void flame_layout(struct flame_boxes *boxes, const struct report *tree, const struct column *weight,
		  size_t zoom, int width, bool inverted)
{
	struct flame_source source = { tree, weight, inverted };
	struct row_list path = { 0 };

	for (size_t row = zoom; row != CALL_NONE; row = calls_node(tree, row).parent)
		if (row == zoom || !is_boilerplate(&source, row))
			vec_push(&path, row);
	boxes->count = 0;
	for (size_t depth = 0; depth < path.count; depth++)
		vec_push(boxes, (struct flame_box){ path.items[path.count - 1 - depth], (int)depth,
						    0, width });
	for (size_t i = path.count - 1; i < boxes->count; i++)
		add_callees(boxes, &source, i);
	vec_deinit(&path);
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
