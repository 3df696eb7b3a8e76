#include "detail_query.h"

#include <inttypes.h>

#include "samptop/base/clock.h"
#include "samptop/base/ellipsize.h"
#include "samptop/present/wait_text.h"

/* A row's process seldom changes, so it is not looked up at every refresh. */
#define PROCESS_LASTS_NS (10 * NS_PER_S)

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

	detail->found.story = report ? wait_story(report) : NULL;
	report_free(report);
}

static void read_process(struct detail_query *detail)
{
	struct query query = detail->base.query;

	query.keys = BY_PROCESS;
	query.columns = &owner_columns;
	query.bare = false;
	struct report *report = report_new(detail->base.timeline, &query, NULL);

	if (report && report_row_count(report) && report_row(report, 0).pid >= 0) {
		struct row_info row = report_row(report, 0);

		detail->found.process =
			str_format("%s[%" PRId64 "]", row.process ? row.process : "", row.pid);
		detail->found.user = str_dup(row.user);
		detail->found.command = str_dup(row.command);
		detail->found.other_processes = report_row_count(report) - 1;
	}
	detail->process_ns = query.span.to_ns;
	report_free(report);
}

static void inherit_process(struct detail_query *detail, const struct detail_query *earlier)
{
	uint64_t age_ns = detail->base.query.span.to_ns - earlier->process_ns;

	/* Early in a run, processes are still being met. */
	if (age_ns >= MIN(PROCESS_LASTS_NS, earlier->process_ns))
		return;
	detail->found =
		(struct row_detail){ NULL, str_dup(earlier->found.process),
				     str_dup(earlier->found.user), str_dup(earlier->found.command),
				     earlier->found.other_processes };
	detail->process_ns = earlier->process_ns;
}

static void run(struct worker_job *job)
{
	struct query_job *base = (struct query_job *)job;
	struct report *report = query_job_report(base, base->timeline, base->query.span, NULL);

	if (report)
		read_hottest((struct detail_query *)job, report);
	if (report && base->query.time != TIME_RUNNING)
		read_story((struct detail_query *)job);
	if (report && !((struct detail_query *)job)->process_ns)
		read_process((struct detail_query *)job);
	report_free(report);
}

static void destroy(struct worker_job *job)
{
	struct detail_query *detail = (struct detail_query *)job;

	query_job_deinit(&detail->base);
	free(detail->event);
	free(detail->text);
	free(detail->found.story);
	free(detail->found.process);
	free(detail->found.user);
	free(detail->found.command);
	free(detail->function);
	free(detail->module);
	free(detail);
}

struct detail_query *detail_query_new(const struct view_load *load, size_t row,
				      const struct detail_query *earlier)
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
	if (earlier)
		inherit_process(detail, earlier);
	return detail;
}
