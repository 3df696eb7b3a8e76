#include "query_job.h"

void query_job_init(struct query_job *job, struct timeline *timeline, const struct query *query)
{
	const struct ratio_list *const lists[] = { query->optional_ratios, query->ratios };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (size_t j = 0; lists[i] && j < lists[i]->count; j++)
			ratio_list_add(&job->ratios, &lists[i]->items[j]);
	if (query->where)
		strlist_extend(&job->where, query->where);
	job->timeline = timeline;
	job->query = *query;
	job->query.where = &job->where;
	job->query.search = job->search = str_dup(query->search);
	job->query.ratios = NULL;
	job->query.optional_ratios = &job->ratios;
	job->query.cancelled = &job->job.cancelled;
}

void query_job_deinit(struct query_job *job)
{
	strlist_deinit(&job->where);
	free(job->search);
	ratio_list_deinit(&job->ratios);
	vec_each (names, &job->lacking_lines)
		names_unref(*names);
	vec_deinit(&job->lacking_lines);
}

/* Notes the names of the intervals that are visited.
 * Finding those afterwards would unpack the whole span again. */
struct noting_timeline {
	struct timeline_proxy proxy;
	struct query_job *job;
	interval_visitor *visit;
	void *context;
};

static bool note_names(void *context, struct interval *interval)
{
	const struct noting_timeline *noting = context;
	struct query_job *job = noting->job;
	size_t count = job->lacking_lines.count;

	if (!count || job->lacking_lines.items[count - 1] != interval->names) {
		vec_push(&job->lacking_lines, names_ref(interval->names));
		job->line_changes += names_line_changes(interval->names);
	}
	return noting->visit(noting->context, interval);
}

static void each(struct timeline_proxy *proxy, struct span span, interval_visitor *visit,
		 void *context)
{
	struct noting_timeline noting = { *proxy, ((struct noting_timeline *)proxy)->job, visit,
					  context };

	proxy->inner->ops->each(proxy->inner, span, note_names, &noting);
}

struct report *query_job_report(struct query_job *job, struct timeline *timeline, struct span span,
				struct error *err)
{
	struct noting_timeline noting = { .job = job };
	struct query query = job->query;
	size_t count = job->lacking_lines.count;
	uint64_t line_changes = job->line_changes;

	timeline_proxy_init(&noting.proxy, timeline, each);
	query.span = span;
	struct report *report = report_new(&noting.proxy.timeline, &query, err);

	if (!report || !report_summary(report)->lines_pending) {
		while (job->lacking_lines.count > count)
			names_unref(job->lacking_lines.items[--job->lacking_lines.count]);
		job->line_changes = line_changes;
	}
	return report;
}

bool query_job_has_new_lines(const struct query_job *job)
{
	uint64_t line_changes = 0;

	vec_each (names, &job->lacking_lines)
		line_changes += names_line_changes(*names);
	return line_changes != job->line_changes;
}
