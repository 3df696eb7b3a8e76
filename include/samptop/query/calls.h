/* Call graphs: the callers and callees of a function, and the tree of all stacks. Both are
 * reports, so every column and ratio works on them. */
#pragma once

#include "samptop/query/report.h"

enum call_direction { CALLS_CALLERS, CALLS_CALLEES };

/* A row per direct caller or callee of `function` (in `module`, unless that is NULL), with the
 * samples that passed along that edge, recursion counted once. Among the callees, the function's
 * own samples are the row `[self]`. Of the query's keys only BY_INLINED is used: with it, inlined
 * functions are frames too, and `function` may be one. */
struct report *calls_report(struct timeline *timeline, const struct query *query,
			    const char *function, const char *module, enum call_direction direction,
			    struct error *err);
/* What the frames that the query's conditions and focus select call, or have inlined. A row has the
 * caller's File and Line, and the callee's Function, Inlined and Module. */
struct report *calls_from_lines(struct timeline *timeline, const struct query *query,
				struct error *err);
/* Whether some stack had that function. If none did, it offers `nearest` the names that it met. */
bool calls_found_function(const struct report *report, struct nearest *nearest);

#define CALL_NONE SIZE_MAX

/* A row's place in the tree. Children are in the order of their names. */
struct call_node {
	size_t parent, first_child, next_sibling;
	unsigned depth;
};

/* Which paths get rows. The samples of the others still count in their callers' rows. */
struct call_tree_options {
	/* Only those with at least this share of the root's events; or below the zoomed path, of
	 * its events. That path and its callers always do. */
	double min_share;
	/* `zoom` is a row's identity in an earlier tree. If that path is gone, the root serves. */
	bool zoomed;
	uint64_t zoom;
	/* The event that shares are of. NULL, or one that the timeline lacks, is the reference. */
	const char *event;
	/* Paths begin at the innermost function, so a row's children are its callers. */
	bool inverted;
	/* For calls_highlighted_share(). May be NULL. */
	const char *highlight;
	/* If not NULL, exactly the paths that have rows in this tree, whatever their share. As
	 * in a comparison, they match across a renamed program. */
	const struct report *like;
};

/* A row per distinct call path; with NULL `options`, for every one. Row 0 is the root, `all`. A
 * row's measures and ratios include its callees. Its identity is that of the path. Such a report
 * cannot be sorted. Inlined functions are frames: Function has their name, with FUNCTION_INLINED.
 */
struct report *calls_tree(struct timeline *timeline, const struct query *query,
			  const struct call_tree_options *options, struct error *err);
/* The share of the whole tree, from 0 to 1, at or below functions whose names contain `highlight`
 * in any letter case. Each sample counts once, whether its path has a row or not. */
double calls_highlighted_share(const struct report *tree);
struct call_node calls_node(const struct report *tree, size_t row);
