#include "group_by_edges.h"

#include <string.h>

#include "frame_walk.h"

enum name_match { NAME_NOT_COMPARED, NAME_MATCHES, NAME_DIFFERS };

struct edge_grouping {
	const char *function, *module;
	enum call_direction direction;
	bool across_symbols, found;
	/* By string of the rows: an enum name_match with the function's name. */
	VEC(uint8_t) matches;
};

static bool is_wanted(struct edge_grouping *edges, struct key_cache *keys,
		      struct scanned_cell *cell, const struct frame *frame)
{
	const struct rows *rows = keys->rows;

	key_cache_named_frame(keys, frame, &cell->keys);
	uint32_t name =
		cell->keys.slots[rows->slot_of[frame->inlined ? DIM_INLINED : DIM_FUNCTION]];
	uint32_t module = cell->keys.slots[rows->slot_of[DIM_MODULE]];

	if (name == KEY_UNKNOWN)
		return false;
	while (edges->matches.count <= name)
		vec_push(&edges->matches, NAME_NOT_COMPARED);
	uint8_t *match = &edges->matches.items[name];

	if (*match == NAME_NOT_COMPARED)
		*match = function_is_named(edges->function, string_pool_text(&rows->strings, name))
				 ? NAME_MATCHES
				 : NAME_DIFFERS;
	if (*match == NAME_DIFFERS || !edges->module)
		return *match == NAME_MATCHES;
	return module != KEY_UNKNOWN &&
	       strcmp(string_pool_text(&rows->strings, module), edges->module) == 0;
}

static void add_self(struct key_cache *keys, struct scanned_cell *cell)
{
	struct rows *rows = keys->rows;
	unsigned of_frames = dimensions_of_frames() | DIM_BIT(DIM_INLINED);

	if (keys->where->dimensions & of_frames)
		return;
	each_dimension (dimension, rows->dimensions & of_frames)
		cell->keys.slots[rows->slot_of[dimension]] = KEY_UNKNOWN;
	cell->keys.slots[rows->slot_of[DIM_FUNCTION]] = string_pool_add(&rows->strings, "[self]");
	scanned_cell_add_once(cell, rows, rows_find(rows, &cell->keys, NULL), cell->bucket);
}

static void add_edge(const struct edge_grouping *edges, struct key_cache *keys,
		     struct scanned_cell *cell, const struct frame *other, unsigned bucket)
{
	const uint8_t *slot_of = keys->rows->slot_of;

	if (!key_cache_named_frame(keys, other, &cell->keys))
		return;
	if (other->inlined && edges->across_symbols)
		cell->keys.slots[slot_of[DIM_FUNCTION]] = cell->keys.slots[slot_of[DIM_INLINED]];
	scanned_cell_add_once(cell, keys->rows, key_cache_row(keys, &cell->keys, other->function),
			      bucket);
}

static bool add_edges(void *context, struct key_cache *keys, struct scanned_cell *cell)
{
	struct edge_grouping *edges = context;
	bool to_callers = edges->direction == CALLS_CALLERS;
	struct frame_walk walk =
		frame_walk_start(keys, cell, keys->rows->dimensions & DIM_BIT(DIM_INLINED));
	bool callee_wanted = is_wanted(edges, keys, cell, &walk.frame), found = callee_wanted;
	unsigned bucket = cell->bucket;

	if (callee_wanted && !to_callers)
		add_self(keys, cell);
	for (struct frame callee = walk.frame; frame_walk_next(&walk); callee = walk.frame) {
		bool caller_wanted = is_wanted(edges, keys, cell, &walk.frame);

		if (to_callers ? callee_wanted : caller_wanted)
			add_edge(edges, keys, cell, to_callers ? &walk.frame : &callee, bucket);
		found |= caller_wanted;
		callee_wanted = caller_wanted;
		bucket = bucket_for_callers(bucket);
	}
	edges->found |= found && cell->wanted;
	return found;
}

bool group_by_edges(struct scan *scan, struct timeline *timeline, const struct query *query,
		    struct rows *rows, const char *function, const char *module,
		    enum call_direction direction)
{
	struct edge_grouping edges = { function, module, direction, query->across_symbols };

	scan_run(scan, timeline, query, rows,
		 &(struct grouping){ add_edges, &edges, .wants_callers = true, .needs_stacks = true,
				     .takes_unwanted = true, .takes_all = true,
				     .keys_for_all = true });
	vec_deinit(&edges.matches);
	return edges.found;
}
