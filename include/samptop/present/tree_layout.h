/* The lines of a call tree that unfolds. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/present/grid.h"

struct tree_line {
	size_t row; /* of the tree */
	/* The line after the last of those below it, and the one that it is below or SIZE_MAX. */
	size_t end, parent;
	unsigned depth;
};

/* Each is followed by all that lie below it. The root has none. */
struct tree_lines {
	struct tree_line *items;
	size_t count, capacity;
};

/* Of a grid of calls_tree(), with siblings in the order of its sorted field. */
void tree_layout(struct tree_lines *lines, const struct grid *grid);

/* Which lines are unfolded. It goes by their paths, so it lasts from one tree to the next. */
struct unfolding {
	struct keyset paths;
};

void unfolding_init(struct unfolding *unfolding);
void unfolding_deinit(struct unfolding *unfolding);
bool unfolding_get(const struct unfolding *unfolding, uint64_t path);
void unfolding_set(struct unfolding *unfolding, uint64_t path, bool unfolded);
