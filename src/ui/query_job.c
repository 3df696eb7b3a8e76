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
	job->query.lacking_lines = &job->lacking_lines;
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

struct report *query_job_report(struct query_job *job, struct timeline *timeline, struct span span,
				struct error *err)
{
	struct query query = job->query;

	query.span = span;
	return report_new(timeline, &query, err);
}

bool query_job_has_new_lines(const struct query_job *job)
{
	uint64_t line_changes = 0;

	vec_each (names, &job->lacking_lines)
		line_changes += names_line_changes(*names);
	return line_changes != job->lacking_lines.changes;
}
