#include "wait_keys.h"

#include "samptop/model/waits.h"
#include "samptop/present/wait_text.h"

static bool has_waits(struct timeline *timeline)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	timeline->ops->plans(timeline, &plans);
	vec_each (plan, &plans)
		if (plan_has_waits(*plan))
			return true;
	return false;
}

void step_time(struct screen *screen, long unused)
{
	enum thread_time time = (screen->options.time + 1) % (TIME_BOTH + 1);

	(void)unused;
	if (time != TIME_RUNNING && !has_waits(screen->timeline)) {
		if (screen->options.live && !screen->ended) {
			screen_ask(screen, (struct ui_command){ UI_COLLECT_WAITS }, NULL);
		} else {
			screen_tell(screen, UI_PROBLEM, "This has no waits. Record with --waits.");
			time = TIME_RUNNING;
		}
	}
	screen->options.time = time;
	/* The first has only the user's own conditions. */
	for (size_t i = 1; i < screen->stack.count; i++)
		pane_widen_to_all_time(screen->stack.items[i]);
	sorting_set(&screen->sorting, NULL, NULL, NULL);
	free(TAKE(screen->colour_ratio));
	screen_pane(screen)->cursor = (struct list_cursor){ 0 };
	screen_outdate(screen, CHANGED_ROWS);
}

/* Beside running time, a thread keeps its one row, whose parts add up to 100%. */
void choose_time(const struct screen *screen, struct query *query)
{
	query->time = screen->options.time;
	query->fold_idle = true;
	if (screen_pane(screen)->ops->kind != IN_TABLE || query->time == TIME_RUNNING ||
	    (query->time == TIME_BOTH && !(query->keys & BY_FUNCTION)))
		return;
	query->keys |= BY_REASON;
	query->columns = &wait_row_columns;
}

const char *lack_of_waits(const struct screen *screen)
{
	const struct report_summary *summary = screen_summary(screen);

	if (!summary || summary->time == TIME_RUNNING || summary->has_waits)
		return NULL;
	if (!screen->options.live || screen->ended)
		return "This window has no waits. w goes on to running time.";
	return screen->window.following
		       ? "Collecting waits..."
		       : "This window has no waits. New samples have them: L goes there.";
}
