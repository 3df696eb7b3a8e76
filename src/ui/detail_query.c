#include "detail_query.h"

#include "samptop/base/ellipsize.h"
#include "samptop/present/wait_text.h"

enum { NAME_WIDTH = 30, LEAST_INLINED_WIDTH = 8, TEXT_WIDTH = 38 };

static void read_hottest(struct detail_query *detail, struct report *report)
{
	AUTO_FREE char *spelling = str_format("%%Selection[%s]", detail->event);
	bool by_line = detail->base.query.keys & BY_LINE;
	struct column share;

	if (!report_row_count(report) || !report_column(report, spelling, &share, NULL))
		return;
	report_sort(report, &share, false);
	struct row_info row = report_row(report, 0);
	double percent = report_value(report, 0, &share).number;

	detail->function = str_dup(row.function);
	detail->module = str_dup(row.module);
	if (!(percent > 0) || (by_line && !row.file))
		return;
	AUTO_FREE char *name = (by_line ? row_line_text : row_function_text)(&row, NAME_WIDTH);

	AUTO_FREE char *text = str_format("%s %.0f%%", name, percent);
	int room = TEXT_WIDTH - (int)text_width(text) - 1;
	AUTO_FREE char *inlined = row.inlined && room >= LEAST_INLINED_WIDTH
					  ? ellipsize_function(row.inlined, room)
					  : NULL;

	detail->text = inlined ? str_format("%s %s", inlined, text) : TAKE(text);
}

static void read_story(struct detail_query *detail)
{
	struct query query = detail->base.query;

	query.keys = BY_REASON;
	query.columns = &wait_story_columns;
	query.time = TIME_WAITING;
	struct report *report = report_new(detail->base.timeline, &query, NULL);

	detail->story = report ? wait_story(report) : NULL;
	report_free(report);
}

static void run(struct worker_job *job)
{
	struct query_job *base = (struct query_job *)job;
	struct report *report = query_job_report(base, base->timeline, base->query.span, NULL);

	if (report)
		read_hottest((struct detail_query *)job, report);
	if (report && base->query.time != TIME_RUNNING)
		read_story((struct detail_query *)job);
	report_free(report);
}

static void destroy(struct worker_job *job)
{
	struct detail_query *detail = (struct detail_query *)job;

	query_job_deinit(&detail->base);
	free(detail->event);
	free(detail->text);
	free(detail->story);
	free(detail->function);
	free(detail->module);
	free(detail);
}

struct detail_query *detail_query_new(const struct view_load *load, size_t row)
{
	struct detail_query *detail = mem_new(1, sizeof *detail);
	const struct query *query = &load->base.query;
	struct row_info info = grid_row(load->grid, row);
	unsigned by_line = BY_LINE | (info.inlined ? 0 : BY_INLINED);

	detail->base.job = (struct worker_job){ run, destroy };
	query_job_init(&detail->base, load->base.timeline,
		       &(struct query){ .keys = info.function && !info.idle ? by_line : BY_FUNCTION,
					.span = query->span,
					.kernel = query->kernel,
					.time = query->time,
					.interpreter = query->interpreter,
					.where = query->where,
					.bare = true });
	where_narrow(&detail->base.where, (struct grid_selection){ load->grid, row });
	/* The row lacks the threads that were folded. */
	if (query->time != TIME_RUNNING && strlist_find(&detail->base.where, "Idle=yes") < 0)
		strlist_add(&detail->base.where, "Idle=no");
	detail->identity = info.identity;
	detail->event = str_dup(load->grid->event->name);
	return detail;
}
