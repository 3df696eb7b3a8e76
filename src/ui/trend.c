#include "trend.h"

#include <sys/param.h>

#define TREND_MAX_WINDOW_NS (120 * NS_PER_S)
#define TREND_SHORT_RUN_NS (6 * NS_PER_S)
enum { TREND_MAX_TABLE_ROWS = 20000 };
/* A step keeps its busiest rows; the others are too small to draw. */
enum { TREND_MAX_ROWS = 1000 };

struct rate {
	uint64_t identity;
	double events;
};

bool trend_is_affordable(const struct window *window, size_t row_count)
{
	return span_length(window_span(window)) <= TREND_MAX_WINDOW_NS &&
	       row_count <= TREND_MAX_TABLE_ROWS;
}

void trend_clear(struct trend *trend)
{
	for (size_t i = 0; i < TREND_STEPS; i++)
		keyset_deinit(&trend->steps[i].rates);
	*trend = (struct trend){ 0 };
}

/* The step that ends at `end_ns`, back to a round time; in a short run, just one interval. */
static struct span step_before(const struct window *window, uint64_t end_ns)
{
	uint64_t length_ns = span_length(window_span(window));
	bool short_run = span_length(window_extent(window)) <= TREND_SHORT_RUN_NS;
	uint64_t step_ns = round_length(MAX(length_ns / TREND_STEPS, 2 * NS_PER_S));
	size_t end = window_find(window, end_ns);

	if (!end)
		return (struct span){ 0 };
	const struct interval_header *last = &window->headers.items[end - 1];
	uint64_t middle_ns = last->start_ns + (last->end_ns - last->start_ns) / 2;
	size_t first = short_run ? end - 1 : window_find(window, middle_ns / step_ns * step_ns);

	return (struct span){ window->headers.items[first].start_ns, last->end_ns };
}

void trend_aim(struct trend *trend, const struct window *window)
{
	struct trend old = *trend;
	uint64_t end_ns = window_span(window).to_ns;

	for (size_t i = TREND_STEPS; i-- > 0; end_ns = trend->steps[i].span.from_ns) {
		struct span span = step_before(window, end_ns);

		trend->steps[i] = (struct trend_step){ span, span.from_ns };
		for (struct trend_step *had = old.steps; had < old.steps + TREND_STEPS; had++)
			if (had->span.from_ns == span.from_ns && had->loaded_ns > span.from_ns &&
			    had->loaded_ns <= span.to_ns) {
				trend->steps[i] =
					(struct trend_step){ span, had->loaded_ns, had->rates };
				*had = (struct trend_step){ 0 };
			}
	}
	trend_clear(&old);
}

static int missing_step(const struct trend *trend)
{
	int step = TREND_STEPS - 1;

	while (step >= 0 && trend->steps[step].loaded_ns == trend->steps[step].span.to_ns)
		step--;
	return step;
}

bool trend_is_loaded(const struct trend *trend)
{
	return missing_step(trend) < 0;
}

void trend_load_step(struct trend *trend, struct timeline *timeline, const struct query *query,
		     const char *event)
{
	struct trend_step *step = &trend->steps[missing_step(trend)];
	struct query own = { query->keys,   { step->loaded_ns, step->span.to_ns },
			     query->kernel, query->where,
			     query->search, .bare = true };
	AUTO_FREE char *spelling = str_format("Estimate[%s]", event);
	struct report *report = report_new(timeline, &own, NULL);
	struct column column;

	if (step->loaded_ns == step->span.from_ns)
		keyset_init(&step->rates, sizeof(uint64_t), sizeof(struct rate));
	step->loaded_ns = step->span.to_ns;
	if (report && report_column(report, spelling, &column, NULL)) {
		if (report_row_count(report) > TREND_MAX_ROWS)
			report_sort(report, &column, false);
		size_t count = MIN(report_row_count(report), TREND_MAX_ROWS);

		keyset_reserve(&step->rates, step->rates.count + count);
		for (size_t row = 0; row < count; row++) {
			uint64_t identity = report_row_identity(report, row);
			uint32_t index = keyset_add(&step->rates, &identity, NULL);
			struct rate *rate = keyset_item(&step->rates, index);

			rate->events += report_value(report, row, &column).number;
		}
	}
	report_free(report);
}

void trend_shares(const struct trend *trend, uint64_t identity, double shares[TREND_STEPS])
{
	double highest = 0;

	for (size_t i = 0; i < TREND_STEPS; i++) {
		const struct trend_step *step = &trend->steps[i];
		uint32_t index = keyset_find(&step->rates, &identity);

		shares[i] = index == KEYSET_NONE
				    ? 0
				    : ((struct rate *)keyset_item(&step->rates, index))->events /
					      (double)(step->loaded_ns - step->span.from_ns);
		highest = MAX(shares[i], highest);
	}
	for (size_t i = 0; highest > 0 && i < TREND_STEPS; i++)
		shares[i] /= highest;
}
