#include "group_by_call_sites.h"

#include "frame_walk.h"

static bool add_calls(void *focus, struct key_cache *keys, struct scanned_cell *cell)
{
	struct frame_walk walk = frame_walk_start(keys, cell, true);
	bool found = false;

	for (struct frame callee = walk.frame; frame_walk_next(&walk); callee = walk.frame) {
		if (!frame_walk_select(&walk, focus, &cell->keys))
			continue;
		key_cache_named_frame(keys, &callee, &cell->keys);
		scanned_cell_add_once(cell, keys->rows,
				      key_cache_row(keys, &cell->keys, callee.function),
				      cell->bucket);
		found = true;
	}
	return found;
}

void group_by_call_sites(struct scan *scan, struct timeline *timeline, const struct query *query,
			 struct rows *rows)
{
	scan_run(scan, timeline, query, rows,
		 &(struct grouping){ add_calls, (void *)query->focus, .wants_callers = true,
				     .takes_all = true, .keys_for_all = true });
}
