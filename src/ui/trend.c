#include "trend.h"

#include <sys/param.h>

/* This early in a run, each interval is a step. */
#define SHORT_RUN_NS (6 * NS_PER_S)
/* A step keeps its busiest rows; the others are too small to draw. */
enum { MAX_ROWS = 1000 };

struct row_rate {
	uint64_t identity;
	double rate;
};

/* For the window `span`: the step that ends at `end_ns`, back to a round time. */
static struct span step_before(const struct window *window, struct span span, uint64_t end_ns)
{
	bool short_run = span.to_ns - window_extent(window).from_ns <= SHORT_RUN_NS;
	uint64_t step_ns = round_length(MAX(span_length(span) / TREND_STEPS, 2 * NS_PER_S));
	size_t end = window_find(window, end_ns);

	if (window->grain_ns && end_ns)
		return (struct span){ (end_ns - 1) / step_ns * step_ns, end_ns };
	if (!end)
		return (struct span){ 0 };
	const struct interval_header *last = &window->headers.items[end - 1];
	uint64_t middle_ns = last->start_ns + (last->end_ns - last->start_ns) / 2;
	size_t first = short_run ? end - 1 : window_find(window, middle_ns / step_ns * step_ns);

	return (struct span){ window->headers.items[first].start_ns, last->end_ns };
}

static void load_step(struct trend *trend, struct trend_step *step)
{
	struct query query = trend->base.query;
	struct column column;

	query.span = step->span;
	struct report *report = report_new(trend->base.timeline, &query, NULL);

	keyset_init(&step->rates, sizeof(uint64_t), sizeof(struct row_rate));
	if (report && report_column(report, trend->column, &column, NULL)) {
		double length =
			column_has(&column, COLUMN_CUMULATIVE) ? (double)step->recorded_ns : 1;

		if (report_row_count(report) > MAX_ROWS)
			report_sort(report, &column, false);
		for (size_t row = 0; row < MIN(report_row_count(report), MAX_ROWS); row++) {
			uint64_t identity = report_row_identity(report, row);
			uint32_t index = keyset_add(&step->rates, &identity, NULL);

			/* What is unknown draws no bar. */
			((struct row_rate *)keyset_item(&step->rates, index))->rate +=
				fmax(report_value(report, row, &column).number, 0) / length;
		}
	}
	report_free(report);
}

static void run(struct worker_job *job)
{
	struct trend *trend = (struct trend *)job;

	for (size_t i = 0; i < TREND_STEPS; i++)
		if (!trend->steps[i].inherited && trend->steps[i].span.to_ns)
			load_step(trend, &trend->steps[i]);
}

static void destroy(struct worker_job *job)
{
	struct trend *trend = (struct trend *)job;

	for (size_t i = 0; i < TREND_STEPS; i++)
		keyset_deinit(&trend->steps[i].rates);
	query_job_deinit(&trend->base);
	free(trend->column);
	free(trend);
}

static int find_step(const struct trend *trend, struct span span)
{
	for (int i = 0; trend && span.to_ns && i < TREND_STEPS; i++)
		if (span_equal(trend->steps[i].span, span))
			return i;
	return -1;
}

struct trend *trend_new(struct timeline *timeline, const struct query *query, const char *column,
			const struct window *window, const struct trend *earlier)
{
	struct trend *trend = mem_new(1, sizeof *trend);
	uint64_t end_ns = query->span.to_ns;

	trend->base.job = (struct worker_job){ run, destroy };
	query_job_init(&trend->base, timeline,
		       &(struct query){ .keys = query->keys,
					.span = query->span,
					.kernel = query->kernel,
					.time = query->time,
					.columns = query->columns,
					.interpreter = query->interpreter,
					.where = query->where,
					.search = query->search,
					.bare = true });
	trend->column = str_dup(column);
	for (size_t i = TREND_STEPS; i-- > 0; end_ns = trend->steps[i].span.from_ns) {
		trend->steps[i].span = step_before(window, query->span, end_ns);
		trend->steps[i].recorded_ns =
			MAX(window_recorded_ns(window, trend->steps[i].span), 1);
		trend->steps[i].inherited = find_step(earlier, trend->steps[i].span) >= 0;
	}
	return trend;
}

void trend_inherit(struct trend *trend, struct trend *earlier)
{
	for (struct trend_step *step = trend->steps; step < trend->steps + TREND_STEPS; step++)
		if (step->inherited) {
			struct keyset *rates =
				&earlier->steps[find_step(earlier, step->span)].rates;

			step->rates = *rates;
			*rates = (struct keyset){ 0 };
		}
}

void trend_shares(const struct trend *trend, uint64_t identity, double shares[TREND_STEPS])
{
	double highest = 0;

	for (size_t i = 0; i < TREND_STEPS; i++) {
		const struct trend_step *step = &trend->steps[i];
		uint32_t index = keyset_find(&step->rates, &identity);

		shares[i] = 0;
		if (index != KEYSET_NONE)
			shares[i] = ((struct row_rate *)keyset_item(&step->rates, index))->rate;
		highest = MAX(shares[i], highest);
	}
	for (size_t i = 0; highest > 0 && i < TREND_STEPS; i++)
		shares[i] /= highest;
}
