#include "samptop/present/tree_layout.h"

#include "samptop/query/calls.h"
#include "samptop/query/sort.h"

struct unfolded_path {
	uint64_t path;
	bool unfolded;
};

static struct value read_sorted(const void *context, uint32_t row)
{
	const struct grid *grid = context;

	return grid_value(grid, row, &grid->fields.items[grid->sorted]);
}

/* By row: its first child and its next sibling, in the grid's order; 0 if there is none. */
struct tree_links {
	uint32_t child, sibling;
};

static struct tree_links *link_in_order(const struct grid *grid)
{
	size_t count = report_row_count(grid->report);
	struct tree_links *links = mem_new(count, sizeof *links);
	AUTO_FREE uint32_t *order = sort_ids_new(count);

	sort_by_value(order + 1, count - 1, read_sorted, grid, grid->reverse);
	for (size_t i = count - 1; i > 0; i--) {
		struct tree_links *parent = &links[calls_node(grid->report, order[i]).parent];

		links[order[i]].sibling = parent->child;
		parent->child = order[i];
	}
	return links;
}

void tree_layout(struct tree_lines *lines, const struct grid *grid)
{
	lines->count = 0;
	if (!report_row_count(grid->report))
		return;
	AUTO_FREE struct tree_links *links = link_in_order(grid);
	size_t parent = SIZE_MAX;

	for (uint32_t row = links[0].child; row;) {
		unsigned depth = calls_node(grid->report, row).depth - 1;

		vec_push(lines, (struct tree_line){ row, .parent = parent, .depth = depth });
		parent = lines->count - 1;
		/* Down if it can, and else up to the first line with another after it. */
		for (row = links[row].child; !row && parent != SIZE_MAX;) {
			struct tree_line *done = &lines->items[parent];

			done->end = lines->count;
			row = links[done->row].sibling;
			parent = done->parent;
		}
	}
}

void unfolding_init(struct unfolding *unfolding)
{
	keyset_init(&unfolding->paths, sizeof(uint64_t), sizeof(struct unfolded_path));
}

void unfolding_deinit(struct unfolding *unfolding)
{
	keyset_deinit(&unfolding->paths);
}

bool unfolding_get(const struct unfolding *unfolding, uint64_t path)
{
	uint32_t index = keyset_find(&unfolding->paths, &path);

	return index != KEYSET_NONE &&
	       ((const struct unfolded_path *)keyset_item(&unfolding->paths, index))->unfolded;
}

void unfolding_set(struct unfolding *unfolding, uint64_t path, bool unfolded)
{
	uint32_t index = keyset_add(&unfolding->paths, &path, NULL);

	((struct unfolded_path *)keyset_item(&unfolding->paths, index))->unfolded = unfolded;
}
