#include "range_tree.h"

#include <search.h>

#include "samptop/base/mem.h"

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct address_range *find_overlap(const struct range_tree *tree, struct address_range range)
{
	struct address_range **node =
		range.start < range.end ? tfind(&range, &tree->root, compare) : NULL;

	return node ? *node : NULL;
}

bool range_tree_put(struct range_tree *tree, const void *item, size_t size)
{
	const struct address_range *range = item;

	if (range->start >= range->end)
		return false;
	tree->count++;
	return tsearch(mem_dup(item, 1, size), &tree->root, compare);
}

void *range_tree_take(struct range_tree *tree, struct address_range range)
{
	void *item = find_overlap(tree, range);

	if (item) {
		tdelete(item, &tree->root, compare);
		tree->count--;
	}
	return item;
}

void *range_tree_find(const struct range_tree *tree, uint64_t address)
{
	return find_overlap(tree, (struct address_range){ address, address + 1 });
}

/* A search stops at the overlap that is nearest the root, so this is as deep as the tree. */
static void each_within(const struct range_tree *tree, struct address_range range,
			range_visitor *visit, void *context)
{
	const struct address_range *item = find_overlap(tree, range);

	if (!item)
		return;
	each_within(tree, (struct address_range){ range.start, item->start }, visit, context);
	visit(context, item);
	each_within(tree, (struct address_range){ item->end, range.end }, visit, context);
}

void range_tree_each(const struct range_tree *tree, range_visitor *visit, void *context)
{
	each_within(tree, (struct address_range){ 0, UINT64_MAX }, visit, context);
}

void range_tree_clear(struct range_tree *tree, void (*free_item)(void *item))
{
	tdestroy(TAKE(tree->root), free_item);
	tree->count = 0;
}
