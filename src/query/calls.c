#include "samptop/query/calls.h"

#include "call_tree.h"
#include "group_by_edges.h"
#include "report_data.h"

static struct report *start_call_graph(struct timeline *timeline, const struct query *query,
				       const struct strlist *columns, struct error *err)
{
	/* The frames of a stack have no locations. */
	unsigned keys = BY_FUNCTION | (columns ? query->keys & BY_REASON : 0);
	unsigned mask = dimensions_of_query(&(struct query){ keys, .columns = columns }) &
			~dimensions_from(FROM_LOCATION);
	struct report *report = report_start(timeline, query, mask, err);

	if (report)
		report->data.has_totals = report->data.inclusive = true;
	return report;
}

struct report *calls_report(struct timeline *timeline, const struct query *query,
			    const char *function, const char *module, enum call_direction direction,
			    struct error *err)
{
	struct report *report = start_call_graph(timeline, query, query->columns, err);

	if (!report)
		return NULL;
	report->function_found = group_by_edges(&report->data.scan, timeline, query,
						&report->data.rows, function, module, direction);
	return report_finish(report, query, err);
}

bool calls_found_function(const struct report *report, struct nearest *nearest)
{
	const struct string_pool *strings = &report->data.rows.strings;

	for (uint32_t i = 1; !report->function_found && i < string_pool_count(strings); i++)
		nearest_offer(nearest, string_pool_text(strings, i));
	return report->function_found;
}

struct report *calls_tree(struct timeline *timeline, const struct query *query,
			  const struct call_tree_options *options, struct error *err)
{
	static const struct call_tree_options whole;
	struct call_tree_request request = { options ? options : &whole };
	struct report *report = start_call_graph(timeline, query, NULL, err);

	if (!report)
		return NULL;
	if (request.options->like) {
		request.like_rows = &request.options->like->data.rows;
		request.like_nodes = request.options->like->nodes;
	}
	struct call_tree tree =
		call_tree_build(&report->data.scan, timeline, query, &report->data.rows, &request);

	report->nodes = tree.nodes.items;
	report->highlighted_share = tree.highlighted_share;
	return report_finish(report, query, err);
}

struct call_node calls_node(const struct report *tree, size_t row)
{
	return tree->nodes[row];
}

double calls_highlighted_share(const struct report *tree)
{
	return tree->highlighted_share;
}
