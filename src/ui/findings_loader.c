#include "findings_loader.h"

#define LEAST_PERIOD_NS (2 * NS_PER_S)
/* A shorter window is that of a run which has just begun. */
#define LEAST_WINDOW_NS (900 * NS_PER_MS)

static void run(struct worker_job *job)
{
	struct findings_load *load = (struct findings_load *)job;

	findings_init(&load->findings, load->base.timeline, &load->base.query, load->owners, NULL);
}

static void destroy(struct worker_job *job)
{
	struct findings_load *load = (struct findings_load *)job;

	findings_deinit(&load->findings);
	query_job_deinit(&load->base);
	free(load);
}

static void start(struct screen *screen, struct span span)
{
	const struct ui_options *options = &screen->options;
	struct findings_state *state = &screen->findings;
	struct findings_load *load = mem_new(1, sizeof *load);
	struct query query = { .span = span,
			       .interpreter = INTERPRETER_CALLER,
			       .where = options->where,
			       .ratios = options->ratios,
			       .optional_ratios = options->live ? NULL : options->optional_ratios };

	load->base.job = (struct worker_job){ run, destroy };
	query_job_init(&load->base, screen->timeline, &query);
	load->owners = state->owners;
	load->started_ns = clock_ns(CLOCK_MONOTONIC);
	load->window_ns = screen->window.length_ns;
	worker_start(screen->worker, &load->base.job);
	state->next = load;
}

static bool is_listed(const struct screen *screen)
{
	return screen_front(screen)->ops->kind == IN_FINDINGS;
}

/* They take 0.1% of a CPU or, where they would grow older than 10 seconds, up to 0.3%. */
static uint64_t period_ns(uint64_t cpu_ns)
{
	return MAX(MAX(LEAST_PERIOD_NS, 300 * cpu_ns), MIN(1000 * cpu_ns, 10 * NS_PER_S));
}

const struct findings_load *screen_findings(const struct screen *screen)
{
	const struct findings_load *load = screen->findings.shown;
	struct span window = screen_span(screen);

	if (!load || load->window_ns != screen->window.length_ns)
		return NULL;
	uint64_t end_ns = load->base.query.span.to_ns;
	/* The list holds still. */
	bool is_recent = screen->window.following && end_ns <= window.to_ns &&
			 (window.to_ns - end_ns <= 2 * period_ns(load->base.job.cpu_ns) ||
			  is_listed(screen));

	return is_recent || span_equal(load->base.query.span, window) ? load : NULL;
}

static bool is_due(const struct screen *screen)
{
	const struct findings_load *load = screen_findings(screen);
	struct span window = screen_span(screen);

	if (!load)
		return !screen->window.following || screen->ended || is_listed(screen) ||
		       window.to_ns >= LEAST_WINDOW_NS;
	uint64_t end_ns = load->base.query.span.to_ns;

	/* While it is paused, JIT code may still get its names. */
	if (screen->options.live && !screen->window.following && !is_listed(screen))
		return clock_ns(CLOCK_MONOTONIC) - load->started_ns >=
		       period_ns(load->base.job.cpu_ns);
	/* The first ones have little to go by, and take longest. */
	uint64_t wait_ns = MIN(period_ns(load->base.job.cpu_ns), 3 * end_ns);

	return window.to_ns > end_ns && !is_listed(screen) &&
	       (screen->ended || window.to_ns - end_ns >= wait_ns);
}

void findings_loader_update(struct screen *screen, bool is_idle)
{
	struct findings_state *state = &screen->findings;

	if (state->next && worker_job_is_done(&state->next->base.job)) {
		worker_discard(screen->worker, state->shown);
		state->shown = TAKE(state->next);
		screen->dirty = true;
		if (is_listed(screen))
			screen_ask_for_lines(screen, &state->shown->base, NULL);
	}
	if (state->next || !screen_load(screen))
		return;
	const struct findings_load *load = screen_findings(screen);

	if (load && is_listed(screen) && query_job_has_new_lines(&load->base))
		start(screen, load->base.query.span);
	else if (is_idle && is_due(screen))
		start(screen, screen_span(screen));
}

void findings_loader_give_way(struct screen *screen)
{
	struct findings_state *state = &screen->findings;

	if (state->next && !is_listed(screen) && !worker_job_is_done(&state->next->base.job))
		worker_discard(screen->worker, TAKE(state->next));
}

void findings_loader_clear(struct screen *screen)
{
	worker_discard(screen->worker, TAKE(screen->findings.next));
	worker_discard(screen->worker, TAKE(screen->findings.shown));
}
