/* Call graphs: the callers and callees of a function, and the tree of all stacks. Both are
 * reports, so every column and ratio works on them. */
#pragma once

#include "samptop/query/report.h"

enum call_direction { CALLS_CALLERS, CALLS_CALLEES };

/* A row per direct caller or callee of `function` (in `module`, unless that is NULL), with the
 * samples that passed along that edge, recursion counted once. Among the callees, the function's
 * own samples are the row `[self]`. The query's keys are not used. */
struct report *calls_report(struct timeline *timeline, const struct query *query,
			    const char *function, const char *module, enum call_direction direction,
			    struct error *err);

#define CALL_NONE SIZE_MAX

/* A row's place in the tree. Children are in the order of their names. */
struct call_node {
	size_t parent, first_child, next_sibling;
	unsigned depth;
};

/* A row per distinct call path. Row 0 is the root, `all`. A row's measures and ratios include its
 * callees. Its identity is that of the path. Such a report cannot be sorted. */
struct report *calls_tree(struct timeline *timeline, const struct query *query, struct error *err);
struct call_node calls_node(const struct report *tree, size_t row);
