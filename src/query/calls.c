#include "samptop/query/calls.h"

#include <string.h>

#include "paths.h"
#include "sort.h"

static void make_call_graph(struct report *report)
{
	report->keys = CODE_KEYS;
	report->has_totals = report->inclusive = true;
}

struct edges {
	struct report *report;
	const char *function, *module;
	enum call_direction direction;
	bool found;
	/* By string of the rows: 0 if not yet compared, else whether it is the function's name. */
	VEC(int8_t) verdicts;
	/* The rows that the current sample has gone to. */
	VEC(uint32_t) visited;
};

static bool is_wanted(struct edges *edges, const struct named_function *named)
{
	const struct rows *rows = &edges->report->rows;

	if (!named->function)
		return false;
	while (edges->verdicts.count <= named->function)
		vec_push(&edges->verdicts, 0);
	int8_t *verdict = &edges->verdicts.items[named->function];

	if (!*verdict)
		*verdict = function_is_named(edges->function, rows_string(rows, named->function))
				   ? 1
				   : -1;
	if (*verdict < 0 || !edges->module)
		return *verdict > 0;
	return named->module && strcmp(rows_string(rows, named->module), edges->module) == 0;
}

static void add_edge(struct edges *edges, const struct named_function *named,
		     const struct sample *sample, enum role role)
{
	struct row_keys keys = { 0 };

	if (!named->allowed)
		return;
	keys.values[KEY_MODULE] = named->module;
	keys.values[KEY_FUNCTION] = named->function;
	uint32_t row = rows_find(&edges->report->rows, &keys, &named->code);

	vec_each (visited, &edges->visited)
		if (*visited == row)
			return;
	vec_push(&edges->visited, row);
	rows_add(&edges->report->rows, row, &sample->weighed, part_of(role, sample->kernel));
}

static void add_own_samples(struct edges *edges, const struct sample *sample)
{
	struct named_function self = {
		.allowed = !(edges->report->conditions.keys & CODE_KEYS),
		.function = words_add(&edges->report->rows.words, "[self]"),
	};

	add_edge(edges, &self, sample, ROLE_SELF);
}

static void add_edges(void *context, struct naming *naming, const struct sample *sample)
{
	struct edges *edges = context;
	const struct named_function *callee = sample->named;
	bool callee_wanted = is_wanted(edges, callee), found = callee_wanted;
	enum role role = ROLE_SELF;

	edges->visited.count = 0;
	if (callee_wanted && edges->direction == CALLS_CALLEES)
		add_own_samples(edges, sample);
	for (uint32_t at = sample->callers; at;) {
		const struct stack *frame = names_stack(naming->names, at);
		const struct named_function *caller = naming_function(naming, frame->function);
		bool caller_wanted = is_wanted(edges, caller);

		if (edges->direction == CALLS_CALLERS ? callee_wanted : caller_wanted)
			add_edge(edges, edges->direction == CALLS_CALLERS ? caller : callee, sample,
				 role);
		found |= caller_wanted;
		callee = caller;
		callee_wanted = caller_wanted;
		role = ROLE_CALLEE;
		at = frame->caller;
	}
	if (found)
		report_select(edges->report, &sample->weighed, part_of(ROLE_SELF, sample->kernel));
	edges->found |= found;
}

bool calls_fill(struct report *report, struct timeline *timeline, const struct query *query,
		const char *function, const char *module, enum call_direction direction)
{
	struct edges edges = { report, function, module, direction };

	make_call_graph(report);
	report_scan(report, timeline, query,
		    &(struct grouping){ add_edges, &edges, .needs_stacks = true, .takes_all = true,
					.names_all = true });
	vec_deinit(&edges.verdicts);
	vec_deinit(&edges.visited);
	report_choose_rows(report, query);
	return edges.found;
}

struct report *calls_report(struct timeline *timeline, const struct query *query,
			    const char *function, const char *module, enum call_direction direction,
			    struct error *err)
{
	struct report *report = report_prepare(timeline, query, err);

	if (report)
		calls_fill(report, timeline, query, function, module, direction);
	return report_unless_cancelled(report, query, err);
}

struct tree {
	struct report *report;
	struct paths paths;
};

static void add_to_tree(void *context, struct naming *naming, const struct sample *sample)
{
	struct tree *tree = context;
	unsigned part = part_of(ROLE_SELF, sample->kernel);

	rows_add(naming->rows, paths_find(&tree->paths, naming, sample), &sample->weighed, part);
	report_select(tree->report, &sample->weighed, part);
}

static struct value read_function(const void *context, uint32_t row)
{
	const struct report *report = context;
	const struct rows *rows = &report->rows;
	uint32_t id = report->order.items[row];

	return value_of_text(rows_string(rows, rows_get(rows, id)->keys.values[KEY_FUNCTION]));
}

static void link_nodes(struct report *report)
{
	const struct rows *rows = &report->rows;
	size_t count = report->order.count;
	struct call_node *nodes = report->nodes = mem_new(count, sizeof *nodes);
	AUTO_FREE uint32_t *places = mem_new(rows->list.count, sizeof *places);
	AUTO_FREE uint32_t *by_name = mem_new(count, sizeof *by_name);

	for (uint32_t row = 0; row < count; row++) {
		uint32_t id = report->order.items[row];
		size_t parent = id ? places[rows_get(rows, id)->keys.parent - 1] : CALL_NONE;

		nodes[row] = (struct call_node){ parent, CALL_NONE, CALL_NONE,
						 id ? nodes[parent].depth + 1 : 0 };
		places[id] = by_name[row] = row;
	}
	sort_by_value(by_name + 1, count - 1, read_function, report, false);
	for (size_t i = count - 1; i > 0; i--) {
		struct call_node *node = &nodes[by_name[i]];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = by_name[i];
	}
}

static void choose_paths(struct report *report, const struct call_tree_options *options)
{
	const struct rows *rows = &report->rows;
	int named = options->event ? report_find_event(&report->summary, options->event, NULL) : -1;
	size_t event = named < 0 ? REFERENCE : (size_t)named;
	AUTO_FREE bool *lit = mem_new(rows->list.count, sizeof *lit);
	AUTO(keyset_deinit) struct keyset liked;
	double all = rows_read(rows, 0, event, PARTS_TOTAL).estimate, whole = all;

	keyset_init(&liked, sizeof(uint64_t), sizeof(uint64_t));
	for (size_t row = 0; options->like && row < report_row_count(options->like); row++)
		keyset_add(&liked, &(uint64_t){ report_row_identity(options->like, row) }, NULL);
	for (uint32_t id = 0; options->zoomed && id < rows->list.count; id++)
		if (rows_identity(rows, id, NULL) == options->zoom)
			whole = rows_read(rows, id, event, PARTS_TOTAL).estimate;
	vec_push(&report->order, 0);
	for (uint32_t id = 1; id < rows->list.count; id++) {
		const struct row_keys *keys = &rows_get(rows, id)->keys;
		const char *name = rows_string(rows, keys->values[KEY_FUNCTION]);
		double own = rows_read(rows, id, event, PARTS_TOTAL).estimate;

		lit[id] = lit[keys->parent - 1];
		if (!lit[id] && name && options->highlight && *options->highlight &&
		    strcasestr(name, options->highlight)) {
			lit[id] = true;
			report->highlighted_share += all > 0 ? own / all : 0;
		}
		if (options->like
			    ? keyset_find(&liked, &(uint64_t){ rows_identity(rows, id, NULL) }) !=
				      KEYSET_NONE
			    : own >= options->min_share * whole)
			vec_push(&report->order, id);
	}
}

double calls_highlighted_share(const struct report *tree)
{
	return tree->highlighted_share;
}

struct report *calls_tree(struct timeline *timeline, const struct query *query,
			  const struct call_tree_options *options, struct error *err)
{
	struct report *report = report_prepare(timeline, query, err);
	struct tree tree = { .report = report };
	struct row_keys root = { 0 };

	if (!report)
		return NULL;
	make_call_graph(report);
	root.values[KEY_FUNCTION] = words_add(&report->rows.words, "all");
	tree.paths.root = rows_find(&report->rows, &root, NULL) + 1;
	report_scan(
		report, timeline, query,
		&(struct grouping){ add_to_tree, &tree, .needs_stacks = true, .names_all = true });
	paths_deinit(&tree.paths);
	for (uint32_t id = report->rows.list.count - 1; id > 0; id--)
		rows_fold(&report->rows, id);
	choose_paths(report, options ? options : &(struct call_tree_options){ 0 });
	link_nodes(report);
	return report_unless_cancelled(report, query, err);
}

struct call_node calls_node(const struct report *tree, size_t row)
{
	return tree->nodes[row];
}
