/* The grouping of calls_tree(). Cells are first added up by their whole paths. The tree then grows
 * from its root, so that a path that is too small never takes a row. */
#pragma once

#include "samptop/query/calls.h"
#include "scan.h"

/* The tree's rows are in a struct rows, each after its parent. */
struct call_tree {
	/* By row. */
	VEC(struct call_node) nodes;
	double highlighted_share;
};

struct call_tree_request {
	const struct call_tree_options *options;
	/* Those of the options' `like`, or NULL. */
	const struct rows *like_rows;
	const struct call_node *like_nodes;
};

/* `rows` have the dimensions Function and Module. Incomplete if the query is cancelled. */
struct call_tree call_tree_build(struct scan *scan, struct timeline *timeline,
				 const struct query *query, struct rows *rows,
				 const struct call_tree_request *request);
