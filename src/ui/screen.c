#include "screen.h"

/* Windows whose lengths differ by more than this are compared per second. */
#define SAME_LENGTH 0.03

struct grid *screen_grid(const struct screen *screen)
{
	return screen_load(screen) ? screen->load->grid : NULL;
}

const struct report_summary *screen_summary(const struct screen *screen)
{
	return screen_grid(screen) ? report_summary(screen->load->grid->report) : NULL;
}

struct grid_selection screen_selection(const struct screen *screen)
{
	return screen_grid(screen) ? screen_pane(screen)->ops->selection(screen)
				   : (struct grid_selection){ 0 };
}

const struct row_detail *screen_detail(const struct screen *screen)
{
	const struct pane_ops *ops = screen_pane(screen)->ops;

	return screen_grid(screen) && ops->detail ? ops->detail(screen) : NULL;
}

struct span screen_span(const struct screen *screen)
{
	return screen_load(screen) ? screen->load->base.query.span : window_span(&screen->window);
}

bool screen_lengths_differ(const struct screen *screen)
{
	if (!screen->baseline)
		return false;
	double ratio = (double)window_recorded_ns(&screen->window, screen_span(screen)) /
		       (double)MAX(screen->baseline->recorded_ns, 1);

	return fabs(ratio - 1) > SAME_LENGTH;
}

/* Two whole results are taken for the same work, which a fix makes shorter: totals compare. */
bool screen_compares_rates(const struct screen *screen)
{
	return screen_lengths_differ(screen) &&
	       screen->rates_toggled ==
		       (screen->baseline->whole && window_is_whole(&screen->window));
}

struct source_origin screen_source_origin(const struct screen *screen, const struct view_load *load)
{
	return (struct source_origin){
		.recorded_unix_ns =
			run_unix_ns(&screen->timeline->run, load->base.query.span.to_ns),
		.folders = screen->options.source_dirs,
	};
}

void screen_outdate(struct screen *screen, enum view_change change)
{
	const struct pane_ops *ops = screen_pane(screen)->ops;

	if (ops->outdate)
		ops->outdate(screen, change);
	screen->change = MAX(screen->change, change);
	screen->dirty = true;
}

struct pane *screen_push(struct screen *screen, const struct pane_ops *ops,
			 const struct table_view *view)
{
	struct pane *pane = pane_new(ops, view);

	screen_outdate(screen, CHANGED_ROWS);
	strlist_extend(&pane->where, &screen_pane(screen)->where);
	vec_push(&screen->stack, pane);
	return pane;
}

struct pane *screen_push_table(struct screen *screen, const struct table_view *view)
{
	return screen_push(screen, screen->stack.items[0]->ops, view);
}

void screen_pop(struct screen *screen)
{
	screen_outdate(screen, CHANGED_ROWS);
	pane_free(screen->stack.items[--screen->stack.count]);
}

void screen_leave_stacks(struct screen *screen)
{
	while (screen_pane(screen)->ops->kind & IN_STACKS)
		screen_pop(screen);
}

void screen_set_overlay(struct screen *screen, struct pane *pane)
{
	pane_free(screen->overlay);
	screen->overlay = pane;
}

void screen_ask(struct screen *screen, struct ui_command command, command_callback *succeeded)
{
	command_queue_add(&screen->commands, command, succeeded);
}

void screen_await(struct screen *screen, struct ui_command command, command_callback *succeeded)
{
	screen->commands.awaited = command_queue_add(&screen->commands, command, succeeded);
}

void screen_ask_for_lines(struct screen *screen, const struct query_job *job, const char *module)
{
	if (!screen->options.live)
		return;
	vec_each (names, &job->lacking_lines)
		screen_ask(screen, (struct ui_command){ UI_NEED_LINES, module, .names = *names },
			   NULL);
}

void screen_tell(struct screen *screen, enum ui_tone tone, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);

	va_end(args);
	messages_set(screen->messages, tone, text);
}

void screen_on_click(struct screen *screen, const struct row_writer *out, int x, action *act,
		     long argument)
{
	vec_push(&screen->click_areas, (struct click_area){ out->y, x, out->x, act, argument });
}
