#include "call_tree.h"

#include <string.h>

#include "call_paths.h"
#include "identity.h"
#include "samptop/query/sort.h"

/* A whole path, and its estimate of the event that shares are of. */
struct weighed_path {
	const char *frames;
	uint32_t number;
	double weight;
};

/* A node of the tree: some neighbours among the sorted paths, which begin alike. */
struct path_range {
	uint32_t first, end;
	/* How many bytes they have in common. */
	uint32_t length;
	uint64_t identity;
};

struct tree_builder {
	const struct query *query;
	const struct call_tree_options *options;
	struct rows *rows;
	struct call_tree tree;
	struct call_paths paths;
	/* A row for each path, under the path's number. */
	struct rows sums;
	VEC(struct weighed_path) sorted;
	/* By row of the tree. */
	VEC(struct path_range) ranges;
	double weight;

	/* Some path that passes through the zoomed one, and how many of its bytes that has. */
	const char *zoom;
	size_t zoom_length;
	double zoom_weight;

	/* With `like`: its identities, and the programs that it lacks. */
	struct keyset liked;
	bool *renamed;
};

static bool add_cell(void *context, struct key_cache *keys, struct scanned_cell *cell)
{
	struct tree_builder *builder = context;
	struct row_keys path = { call_paths_add(&builder->paths, keys, cell) };

	rows_add_cell(&builder->sums, rows_find(&builder->sums, &path, NULL), cell->estimate,
		      cell->bucket);
	return true;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct weighed_path *)a)->frames,
		      ((const struct weighed_path *)b)->frames);
}

static void sort_paths(struct tree_builder *builder, const struct scan *scan)
{
	const char *name = builder->options->event;
	int event = name ? schema_find_event(&scan->schema, name, NULL, NULL) : -1;
	size_t channel = schema_estimate_channel(
		&scan->schema, (size_t)(event < 0 ? scan->summary.reference : event));

	vec_reserve(&builder->sorted, rows_count(&builder->sums));
	for (uint32_t i = 0; i < rows_count(&builder->sums); i++) {
		struct tally tally = rows_read(&builder->sums, i, channel, BUCKETS_ALL);

		vec_push(&builder->sorted,
			 (struct weighed_path){ call_paths_get(&builder->paths, i), i,
						tally.estimate });
		builder->weight += tally.estimate;
	}
	qsort(builder->sorted.items, builder->sorted.count, sizeof *builder->sorted.items,
	      compare_paths);
}

/* As identities_new() has it for a row of this frame. */
static uint64_t callee_identity(const struct tree_builder *builder, uint64_t caller,
				uint32_t number, const bool *renamed)
{
	const struct call_frame *frame = call_paths_frame(&builder->paths, number);
	uint64_t hash =
		identity_add(caller + 1, builder->rows, DIM_FUNCTION, frame->function, renamed);

	return identity_add(hash, builder->rows, DIM_MODULE, frame->module, renamed);
}

static void find_zoom(struct tree_builder *builder)
{
	vec_each (path, &builder->sorted) {
		uint64_t identity = builder->ranges.items[0].identity;
		const char *at = path->frames;

		if (query_is_cancelled(builder->query))
			return;
		while (*at && identity != builder->options->zoom)
			identity = callee_identity(builder, identity, call_path_next(&at), NULL);
		if (identity == builder->options->zoom) {
			builder->zoom = path->frames;
			builder->zoom_length = (size_t)(at - path->frames);
			builder->zoom_weight += path->weight;
		}
	}
}

static double find_highlighted_share(const struct tree_builder *builder, const char *text)
{
	AUTO_FREE bool *matches = mem_new(builder->paths.frames.count, sizeof *matches);
	double weight = 0;

	for (uint32_t i = 1; i < builder->paths.frames.count; i++) {
		const char *name = string_pool_text(&builder->rows->strings,
						    call_paths_frame(&builder->paths, i)->function);

		matches[i] = name && strcasestr(name, text);
	}
	vec_each (path, &builder->sorted) {
		bool found = false;

		for (const char *at = path->frames; *at && !found;)
			found = matches[call_path_next(&at)];
		weight += found ? path->weight : 0;
	}
	return weight > 0 ? weight / builder->weight : 0;
}

/* Paths match as they do in a comparison: across a renamed program too. */
static void read_like(struct tree_builder *builder, const struct call_tree_request *request)
{
	const struct rows *own = builder->rows, *like = request->like_rows;
	AUTO_FREE bool *renamed = identity_find_renamed(like, &own, 1);
	AUTO_FREE uint64_t *identities = identities_new(like, request->like_nodes, renamed);

	for (uint32_t i = 0; i < rows_count(like); i++)
		keyset_add(&builder->liked, &identities[i], NULL);
	builder->renamed = identity_find_renamed(own, &like, 1);
}

static bool deserves_row(const struct tree_builder *builder, const struct path_range *range,
			 double weight)
{
	const char *frames = builder->sorted.items[range->first].frames;
	double share = builder->options->min_share, whole = builder->weight;
	size_t shorter =
		range->length < builder->zoom_length ? range->length : builder->zoom_length;

	if (builder->options->like)
		return keyset_find(&builder->liked, &range->identity) != KEYSET_NONE;
	if (builder->zoom && memcmp(frames, builder->zoom, shorter) == 0) {
		if (range->length <= builder->zoom_length)
			return true;
		whole = builder->zoom_weight;
	}
	return share <= 0 || (weight > 0 && weight >= share * whole);
}

static void add_row(struct tree_builder *builder, size_t parent, const struct call_frame *frame,
		    const struct path_range *range)
{
	struct rows *rows = builder->rows;
	struct row_keys keys = { rows_count(rows) };
	unsigned depth = parent == CALL_NONE ? 0 : builder->tree.nodes.items[parent].depth + 1;

	keys.slots[rows->slot_of[DIM_FUNCTION]] = frame->function;
	keys.slots[rows->slot_of[DIM_MODULE]] = frame->module;
	uint32_t id = rows_find(rows, &keys, NULL);

	rows_get(rows, id)->code = frame->code;
	vec_push(&builder->tree.nodes, (struct call_node){ parent, CALL_NONE, CALL_NONE, depth });
	vec_push(&builder->ranges, *range);
}

static uint32_t frame_after(const struct tree_builder *builder, uint32_t path, uint32_t length)
{
	const char *at = builder->sorted.items[path].frames + length;

	return call_path_next(&at);
}

/* Adds rows for a row's callees. The samples of those that get none go to the row itself. */
static void add_callees(struct tree_builder *builder, uint32_t row)
{
	struct path_range caller = builder->ranges.items[row];
	const struct weighed_path *paths = builder->sorted.items;

	for (uint32_t first = caller.first, end; first < caller.end; first = end) {
		const char *at = paths[first].frames + caller.length;
		uint32_t frame = call_path_next(&at);
		double weight = 0;

		for (end = first;
		     end < caller.end && frame_after(builder, end, caller.length) == frame; end++)
			weight += paths[end].weight;
		struct path_range callee = { first, end, (uint32_t)(at - paths[first].frames),
					     frame ? callee_identity(builder, caller.identity,
								     frame, builder->renamed)
						   : 0 };

		if (frame && deserves_row(builder, &callee, weight))
			add_row(builder, row, call_paths_frame(&builder->paths, frame), &callee);
		else
			for (uint32_t i = first; i < end; i++)
				rows_add_row(builder->rows, row, &builder->sums, paths[i].number,
					     frame != 0);
	}
}

static struct value read_function(const void *rows, uint32_t id)
{
	return value_of_text(rows_text(rows, id, DIM_FUNCTION));
}

static void link_nodes(const struct rows *rows, struct call_node *nodes)
{
	size_t count = rows_count(rows);
	AUTO_FREE uint32_t *by_name = sort_ids_new(count);

	sort_by_value(by_name + 1, count - 1, read_function, rows, false);
	for (size_t i = count - 1; i > 0; i--) {
		struct call_node *node = &nodes[by_name[i]];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = by_name[i];
	}
}

static void grow_tree(struct tree_builder *builder, const struct call_tree_request *request,
		      uint32_t root_name)
{
	const struct call_tree_options *options = builder->options;
	struct rows *rows = builder->rows;

	add_row(builder, CALL_NONE, &(struct call_frame){ root_name },
		&(struct path_range){
			.end = (uint32_t)builder->sorted.count,
			.identity = identity_add(0, rows, DIM_FUNCTION, root_name, NULL) });
	if (options->like)
		read_like(builder, request);
	else if (options->zoomed)
		find_zoom(builder);
	if (options->highlight && *options->highlight)
		builder->tree.highlighted_share =
			find_highlighted_share(builder, options->highlight);
	for (uint32_t row = 0; row < rows_count(rows); row++) {
		if (query_is_cancelled(builder->query))
			return;
		add_callees(builder, row);
	}
	for (uint32_t row = rows_count(rows) - 1; row > 0; row--)
		rows_add_row(rows, (uint32_t)builder->tree.nodes.items[row].parent, rows, row,
			     true);
	link_nodes(rows, builder->tree.nodes.items);
}

struct call_tree call_tree_build(struct scan *scan, struct timeline *timeline,
				 const struct query *query, struct rows *rows,
				 const struct call_tree_request *request)
{
	struct tree_builder builder = { query, request->options, rows };
	uint32_t root_name = string_pool_add(&rows->strings, "all");

	call_paths_init(&builder.paths);
	builder.paths.inverted = request->options->inverted;
	rows_init(&builder.sums, 0, &scan->schema, scan->times);
	keyset_init(&builder.liked, sizeof(uint64_t), sizeof(uint64_t));
	scan_run(scan, timeline, query, rows,
		 &(struct grouping){ add_cell, &builder, .wants_callers = true,
				     .needs_stacks = true, .keys_for_all = true });
	if (!query_is_cancelled(query)) {
		sort_paths(&builder, scan);
		grow_tree(&builder, request, root_name);
	}
	call_paths_deinit(&builder.paths);
	rows_deinit(&builder.sums);
	vec_deinit(&builder.sorted);
	vec_deinit(&builder.ranges);
	keyset_deinit(&builder.liked);
	free(builder.renamed);
	return builder.tree;
}
