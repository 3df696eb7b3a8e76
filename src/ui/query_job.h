/* A job that queries a timeline. It has its own copy of the query, so the screen can move on. */
#pragma once

#include "samptop/query/report.h"
#include "worker.h"

struct query_job {
	struct worker_job job;
	struct timeline *timeline;
	/* Points to the four below, and is cancelled with the job. */
	struct query query;
	struct strlist where;
	char *search;
	struct ratio_list ratios;
	struct lacking_lines lacking_lines;
};

/* For a zeroed job. The query's ratios all become optional, since the window may move to where a
 * ratio's events were not collected. */
void query_job_init(struct query_job *job, struct timeline *timeline, const struct query *query);
void query_job_deinit(struct query_job *job);

/* On the worker: report_new() for the job's query, over this span. */
struct report *query_job_report(struct query_job *job, struct timeline *timeline, struct span span,
				struct error *err);
/* For a job that is done: whether some of the missing lines may have been found since. */
bool query_job_has_new_lines(const struct query_job *job);
