#include "loader.h"

#include "findings_loader.h"
#include "kernel_keys.h"
#include "wait_keys.h"

/* The first intervals of a run are short. The first with rows is shown at once, as is this much. */
#define WARM_UP_NS (900 * NS_PER_MS)
/* An interval that comes this much before a refresh is due is not made to wait. */
#define SLACK_NS (100 * NS_PER_MS)
/* Rows hold still for this long after the cursor has moved. */
#define HOLD_NS (1500 * NS_PER_MS)
/* A comparison waits this long for source lines, and then shows what depends on them as unknown. */
#define LINES_WAIT_NS (5 * NS_PER_S)
/* A refresh waits this long for them, or its newest samples would jump from row to row. */
#define REFRESH_LINES_WAIT_NS (250 * NS_PER_MS)

/* Refreshes take 1% of a CPU or, where a fifth of the window would pass meanwhile, up to 3%. */
uint64_t refresh_period_ns(uint64_t least_ns, uint64_t length_ns, uint64_t cpu_ns)
{
	return MAX(least_ns, MIN(100 * cpu_ns, MAX(33 * cpu_ns, length_ns / 5)));
}

static void start(struct loader *loader, struct screen *screen, struct span span)
{
	const struct ui_options *options = &screen->options;
	const struct pane *pane = screen_pane(screen);
	/* Live, the plan has every optional ratio that its events allow. */
	struct query query = { .keys = pane->view->keys,
			       .span = span,
			       .kernel = pane_kernel_mode(screen),
			       .interpreter = options->interpreter,
			       .where = &pane->where,
			       .columns = screen->baseline ? NULL : pane->view->columns,
			       .merge_clones = screen->baseline,
			       .disassembler = options->disassembler,
			       .search = pane->ops->kind == IN_TABLE ? pane->search : NULL,
			       .ratios = options->ratios,
			       .optional_ratios = options->live ? NULL : options->optional_ratios };

	choose_time(screen, &query);
	struct view_load *load = view_load_new(pane, screen->timeline, &query, &screen->sorting);

	load->baseline = screen->baseline ? history_timeline(screen->baseline->history) : NULL;
	load->per_second = screen_compares_rates(screen);
	pane->ops->prepare(screen, load);
	worker_discard(screen->worker, loader->next);
	worker_start(screen->worker, &load->base.job);
	loader->next = load;
	loader->asked_for_lines = false;
}

void loader_clear(struct loader *loader, struct screen *screen)
{
	screen_outdate(screen, CHANGED_ROWS);
	worker_discard(screen->worker, TAKE(loader->next));
	worker_discard(screen->worker, TAKE(screen->load));
	findings_loader_clear(screen);
}

static void follow_change(struct loader *loader, struct screen *screen, uint64_t now_ns)
{
	struct view_load *old = TAKE(screen->load);

	worker_discard(screen->worker, TAKE(loader->next));
	/* A flame graph's rows depend on the event, and have no order. */
	if (screen->change == CHANGED_ORDER && old && old->grid && old->ops->kind & IN_GRIDS) {
		sorting_copy(&old->sorting, &screen->sorting);
		worker_start(screen->worker, &old->base.job);
		loader->next = old;
	} else {
		worker_discard(screen->worker, old);
		if (screen->window.following)
			window_to_end(&screen->window);
		start(loader, screen, window_span(&screen->window));
		loader->started_ns = now_ns;
		loader->cpu_ns = 0;
	}
	screen->change = CHANGED_NOTHING;
}

/* Lines that only one side has would read as changes. */
static bool waits_for_lines(struct loader *loader, struct screen *screen, uint64_t now_ns)
{
	struct view_load *load = loader->next;
	uint64_t wait_ns = screen->load ? REFRESH_LINES_WAIT_NS : 0;
	uint64_t until_ns = loader->started_ns + (load->baseline ? LINES_WAIT_NS : wait_ns);

	if (!loader->asked_for_lines)
		screen_ask_for_lines(screen, &load->base, NULL);
	loader->asked_for_lines = true;
	if (!screen->options.live || !load->base.lacking_lines.count || now_ns >= until_ns)
		return false;
	if (query_job_has_new_lines(&load->base))
		start(loader, screen, load->base.query.span);
	loader->wake_ns = until_ns;
	return true;
}

static void show(struct loader *loader, struct screen *screen)
{
	struct window *window = &screen->window;
	struct view_load *load = TAKE(loader->next);
	bool is_refresh = screen->load;

	/* Sorting says nothing of what the next query will take. */
	if (is_refresh || !loader->cpu_ns)
		loader->cpu_ns = load->base.job.cpu_ns;
	if (is_refresh && load->grid && screen->load->grid)
		grid_follow(load->grid, screen->load->grid);
	worker_discard(screen->worker, screen->load);
	screen->load = load;
	screen->dirty = true;
	window->end_ns = load->base.query.span.to_ns;
	screen->playing &= window->end_ns < window_extent(window).to_ns;
	if (load->grid)
		load->ops->show(screen);
}

/* The span that a refresh would load, and when. */
static uint64_t plan_refresh(const struct loader *loader, const struct screen *screen,
			     uint64_t cpu_ns, bool has_grown, struct span *span)
{
	struct window moved = screen->window;
	const struct grid *grid = screen->load->grid;
	struct span shown = screen_span(screen);

	if (moved.following)
		window_to_end(&moved);
	else if (screen->playing)
		window_shift(&moved, NS_PER_S);
	else if (grid)
		return NEVER;
	*span = window_span(&moved);
	if (span->to_ns == shown.to_ns)
		return NEVER;
	if (screen->playing)
		return loader->started_ns + NS_PER_S;
	/* Nearly all of a young table changes, so it is drawn again only once it is much surer. */
	if (!grid ||
	    (shown.to_ns < WARM_UP_NS && (!grid_row_count(grid) || span->to_ns >= WARM_UP_NS)))
		return 0;
	uint64_t period_ns =
		refresh_period_ns(screen->options.refresh_ns, span_length(shown), cpu_ns);
	uint64_t slack_ns = MIN(SLACK_NS, period_ns / 4);

	return MAX(loader->started_ns + period_ns + (has_grown ? -slack_ns : slack_ns),
		   screen->moved_ns + HOLD_NS);
}

static void check_baseline(struct screen *screen)
{
	struct baseline *baseline = screen->baseline;

	if (!baseline || !worker_job_is_done(&baseline->job))
		return;
	/* Now, as its binaries may be rebuilt or let go before lines are compared. */
	while (screen->options.live && !baseline->problem && baseline->names.count) {
		struct names *names = baseline->names.items[--baseline->names.count];

		screen_ask(screen, (struct ui_command){ UI_NEED_LINES, .names = names }, NULL);
		names_unref(names);
	}
	if (!baseline->problem)
		return;
	screen_tell(screen, UI_PROBLEM, "%s", baseline->problem);
	worker_discard(screen->worker, TAKE(screen->baseline));
	screen_outdate(screen, CHANGED_ROWS);
}

/* Whether the refresh that is under way would move a window that the user has stopped since. */
static bool is_unwanted(const struct loader *loader, const struct screen *screen)
{
	return screen_grid(screen) && loader->next && !screen->window.following &&
	       !screen->playing && !span_equal(loader->next->base.query.span, screen_span(screen));
}

void loader_update(struct loader *loader, struct screen *screen)
{
	const struct pane_ops *ops = screen_pane(screen)->ops;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = 0;
	bool has_grown = window_update(&screen->window, screen->timeline);

	loader->wake_ns = NEVER;
	check_baseline(screen);
	if (is_unwanted(loader, screen))
		worker_discard(screen->worker, TAKE(loader->next));
	if (!screen->change && loader->next && worker_job_is_done(&loader->next->base.job) &&
	    !waits_for_lines(loader, screen, now_ns))
		show(loader, screen);
	loader->busy = screen_grid(screen) && ops->update && ops->update(screen, &cpu_ns);
	if (screen->change)
		follow_change(loader, screen, now_ns);
	if (!loader->next) {
		struct span span = screen_span(screen);
		uint64_t due_ns =
			plan_refresh(loader, screen, loader->cpu_ns + cpu_ns, has_grown, &span);

		if (now_ns >= due_ns) {
			start(loader, screen, span);
			loader->started_ns = now_ns;
		} else if (query_job_has_new_lines(&screen->load->base)) {
			start(loader, screen, screen_span(screen));
		} else {
			loader->wake_ns = due_ns;
		}
	}
	loader->busy |= loader->next != NULL;
	findings_loader_update(screen, !loader->busy);
	/* The header tells how far the rows are behind. */
	screen->dirty |= has_grown && window_extent(&screen->window).to_ns >= WARM_UP_NS;
}
