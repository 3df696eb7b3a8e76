#include "samptop/query/calls.h"

#include "call_tree.h"
#include "group_by_call_sites.h"
#include "group_by_edges.h"
#include "report_data.h"

static struct report *start_call_graph(struct timeline *timeline, const struct query *query,
				       unsigned keys, const struct strlist *columns,
				       struct error *err)
{
	keys |= BY_FUNCTION | (columns ? query->keys & BY_REASON : 0);
	/* A frame stands for all its locations. */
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
	struct report *report =
		start_call_graph(timeline, query, query->keys & BY_INLINED, query->columns, err);

	if (!report)
		return NULL;
	report->function_found = group_by_edges(&report->data.scan, timeline, query,
						&report->data.rows, function, module, direction);
	return report_finish(report, query, err);
}

struct report *calls_from_lines(struct timeline *timeline, const struct query *query,
				struct error *err)
{
	struct report *report = start_call_graph(timeline, query, BY_LINE | BY_INLINED, NULL, err);

	if (!report)
		return NULL;
	report->data.totals_without_stacks = !scan_will_meet_stacks(&report->data.scan, timeline);
	group_by_call_sites(&report->data.scan, timeline, query, &report->data.rows);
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
	struct report *report = start_call_graph(timeline, query, 0, NULL, err);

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
