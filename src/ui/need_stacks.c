#include "need_stacks.h"

#include "pane_draw.h"
#include "wait_keys.h"

enum { OFTEN_CUT_OFF_PERCENT = 20, MOSTLY_CUT_OFF_PERCENT = 50 };

/* What the user has asked for and not been refused, or STACKS_NONE. */
static enum stack_mode wanted_mode(const struct screen *screen)
{
	const struct ui_command *asked = command_queue_find(&screen->commands, UI_COLLECT_STACKS);

	return asked ? asked->stacks : screen->collecting.stacks;
}

/* How new samples get their stacks. */
static enum stack_mode current_mode(const struct screen *screen)
{
	const struct plan *plan = window_plan(&screen->window);

	return wanted_mode(screen) || !plan ? wanted_mode(screen) : plan->stacks;
}

static void note_mode(struct screen *screen, struct ui_command *command)
{
	screen->collecting.stacks = command->stacks;
}

static void collect(struct screen *screen, enum stack_mode mode)
{
	screen_ask(screen, (struct ui_command){ UI_COLLECT_STACKS, .stacks = mode }, note_mode);
}

bool need_stacks(struct screen *screen)
{
	/* Waits always have theirs. */
	if (window_stack_share(&screen->window) > 0 || screen->options.time == TIME_WAITING)
		return true;
	if (!screen->options.live) {
		screen_tell(
			screen, UI_PROBLEM,
			"This has no call stacks. Record with -g, or with --call-graph dwarf for "
			"code built without frame pointers.");
		return false;
	}
	if (!current_mode(screen) && !screen->ended)
		collect(screen, STACKS_FP);
	return true;
}

static bool has_graph(const struct screen *screen)
{
	vec_each (pane, &screen->stack)
		if ((*pane)->ops->kind & IN_STACKS)
			return true;
	return false;
}

void adapt_unwinding(struct screen *screen)
{
	const struct report_summary *summary = screen_summary(screen);
	bool *turned = &screen->collecting.dwarf_for_graph;

	if (!screen->options.auto_stacks || screen->ended || *turned == has_graph(screen))
		return;
	if (*turned) {
		*turned = false;
		collect(screen, STACKS_FP);
	} else if (summary && summary->cut_off_percent > OFTEN_CUT_OFF_PERCENT &&
		   screen->window.following) {
		*turned = true;
		collect(screen, STACKS_DWARF);
		screen_tell(screen, UI_NEWS,
			    "%.0f%% of stacks are cut off, so new ones are unwound with DWARF.",
			    summary->cut_off_percent);
	}
}

void switch_unwinding(struct screen *screen, long unused)
{
	bool to_dwarf = current_mode(screen) != STACKS_DWARF;

	(void)unused;
	screen->options.auto_stacks = false;
	collect(screen, to_dwarf ? STACKS_DWARF : STACKS_FP);
	screen_tell(
		screen, UI_NEWS,
		to_dwarf
			? "New stacks are unwound with DWARF. That costs more, so the rate may fall."
			: "New stacks follow frame pointers.");
}

bool draw_if_stackless(struct screen *screen, int top, int height)
{
	bool collecting = screen->options.live && !screen->ended && wanted_mode(screen);
	const char *notice = "This window has no call stacks.";

	if (screen_summary(screen)->has_stacks)
		return false;
	if (lack_of_waits(screen))
		notice = lack_of_waits(screen);
	else if (collecting && screen->window.following)
		notice = "Collecting call stacks...";
	else if (collecting)
		notice = "This window has no call stacks. New samples have them: L goes there.";
	draw_notice(screen, top, height, notice);
	return true;
}

char *stack_advice(const struct screen *screen)
{
	const struct report_summary *summary = screen_summary(screen);

	if (!summary || current_mode(screen) != STACKS_FP ||
	    !(summary->cut_off_percent > MOSTLY_CUT_OFF_PERCENT))
		return NULL;
	/* The user has not asked for stacks, and a graph gets better ones by itself. */
	if (screen->options.auto_stacks && !screen->ended)
		return NULL;
	return str_format(
		"%.0f%% of stacks are cut off: no frame pointers? %s", summary->cut_off_percent,
		screen->options.live ? "Press D to use dwarf." : "Record with --call-graph dwarf.");
}
