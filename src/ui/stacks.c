/* Getting call stacks for the panes that need them. */
#include "screen.h"

enum { MOSTLY_CUT_OFF_PERCENT = 50 };

static bool note_stacks(void *found, struct interval *interval)
{
	*(bool *)found = interval->plan->stacks != STACKS_NONE;
	return !*(bool *)found;
}

bool window_has_stacks(const struct ui *ui)
{
	bool found = false;

	ui->timeline->ops->each(ui->timeline, window_span(&ui->window), note_stacks, &found);
	return found;
}

static enum stack_mode current_mode(const struct ui *ui)
{
	const struct report_summary *summary = place_summary(ui);

	if (ui->wanted_stacks || !summary)
		return ui->wanted_stacks;
	return summary->plan->stacks;
}

static void collect(struct ui *ui, enum stack_mode mode)
{
	ui->wanted_stacks = mode;
	screen_ask(ui, (struct ui_command){ UI_COLLECT_STACKS, .stacks = mode });
	ui->window.following = true;
}

bool need_stacks(struct ui *ui)
{
	if (window_has_stacks(ui))
		return true;
	if (!ui->options.live) {
		ui_tell(ui, UI_PROBLEM,
			"This has no call stacks. Record with -g, or with --call-graph dwarf for "
			"code built without frame pointers.");
		return false;
	}
	if (!current_mode(ui))
		collect(ui, STACKS_FP);
	return true;
}

void switch_unwinding(struct ui *ui, long unused)
{
	bool to_dwarf = current_mode(ui) != STACKS_DWARF;

	(void)unused;
	collect(ui, to_dwarf ? STACKS_DWARF : STACKS_FP);
	ui->stale = true;
	ui_tell(ui, UI_NEWS,
		to_dwarf
			? "New stacks are unwound with DWARF. That costs more, so the rate may fall."
			: "New stacks follow frame pointers.");
}

void load_without_stacks(struct ui *ui)
{
	struct query query = { BY_CPU, window_span(&ui->window) };

	ui->grid.report = report_new(ui->timeline, &query, &ui->failure);
}

bool draw_unless_stackless(struct ui *ui, int top, int height)
{
	const struct report_summary *summary = place_summary(ui);

	if (!summary || summary->has_stacks)
		return true;
	if (ui->options.live && ui->window.following)
		draw_notice(ui, top, height,
			    ui->wanted_stacks ? "Collecting call stacks..."
					      : "There are no call stacks.");
	else
		draw_notice(ui, top, height,
			    "This window has no call stacks. L goes to the newest.");
	return false;
}

char *stack_advice(const struct ui *ui)
{
	const struct report_summary *summary = place_summary(ui);

	if (!summary || current_mode(ui) != STACKS_FP ||
	    !(summary->cut_off_percent > MOSTLY_CUT_OFF_PERCENT))
		return NULL;
	return str_format(
		"%.0f%% of stacks are cut off: no frame pointers? %s", summary->cut_off_percent,
		ui->options.live ? "Press D to use dwarf." : "Record with --call-graph dwarf.");
}
