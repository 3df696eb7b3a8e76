/* A set of address ranges that don't overlap, in which finding, adding and removing one take
 * logarithmic time. A zeroed tree is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An item begins with this. `end` is just beyond it. */
struct address_range {
	uint64_t start, end;
};

struct range_tree {
	void *root;
	size_t count;
};

/* Adds a copy of an item that overlaps no other. False if its range is empty. */
bool range_tree_put(struct range_tree *tree, const void *item, size_t size);
/* Removes an item that overlaps `range`, for the caller to free; or returns NULL. */
void *range_tree_take(struct range_tree *tree, struct address_range range);
void *range_tree_find(const struct range_tree *tree, uint64_t address);
/* In ascending order. */
typedef void range_visitor(void *context, const void *item);
void range_tree_each(const struct range_tree *tree, range_visitor *visit, void *context);
void range_tree_clear(struct range_tree *tree, void (*free_item)(void *item));
