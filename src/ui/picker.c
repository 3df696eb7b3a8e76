/* The event picker. Live, it chooses what to collect; in replay, which event to sort by. What is
 * typed into its prompt searches the list. */
#include <string.h>
#include <sys/param.h>

#include "fit.h"
#include "samptop/base/ellipsize.h"
#include "screen.h"

void picker_deinit(struct picker *picker)
{
	catalog_deinit(&picker->catalog);
	strlist_deinit(&picker->chosen);
	vec_deinit(&picker->matches);
	*picker = (struct picker){ 0 };
}

static struct catalog_entry *find_entry(const struct picker *picker, const char *name)
{
	vec_each (entry, &picker->catalog)
		if (event_same_name(entry->name, name))
			return entry;
	return NULL;
}

/* Events such as `cycles:u` and `r00c0` are in no catalogue, but must be there to be dropped. */
static void add_plan_events(struct picker *picker, const struct plan *plan)
{
	vec_each (event, &plan->events)
		if (!(event->flags & EVENT_AUXILIARY) && !find_entry(picker, event->name))
			vec_push(&picker->catalog,
				 (struct catalog_entry){ str_dup(event->name), str_dup(""),
							 str_dup("") });
}

static void choose_current_events(struct ui *ui)
{
	const struct report_summary *summary = place_summary(ui);
	struct picker *picker = &ui->picker;

	strlist_deinit(&picker->chosen);
	picker->changed = false;
	if (!summary || !ui->options.live)
		return;
	add_plan_events(picker, summary->plan);
	vec_each (event, &summary->plan->events)
		if (!(event->flags & EVENT_AUXILIARY))
			strlist_add(&picker->chosen, find_entry(picker, event->name)->name);
}

/* Lower is better; 0 is no match. */
static int match_rank(const struct picker *picker, const struct catalog_entry *entry,
		      const char *search)
{
	if (!*search)
		return strlist_find(&picker->chosen, entry->name) >= 0 ? 1 : entry->problem ? 3 : 2;
	if (event_same_name(entry->name, search))
		return 1;
	if (strcasestr(entry->name, search))
		return entry->problem ? 4 : 2;
	if (entry->description && strcasestr(entry->description, search))
		return entry->problem ? 5 : 3;
	return 0;
}

void picker_filter(struct ui *ui)
{
	struct picker *picker = &ui->picker;
	AUTO_FREE int *ranks = mem_new(picker->catalog.count, sizeof *ranks);
	int worst = 0;

	for (size_t i = 0; i < picker->catalog.count; i++) {
		ranks[i] = match_rank(picker, &picker->catalog.items[i],
				      strbuf_text(&ui->prompt.text));
		worst = MAX(worst, ranks[i]);
	}
	picker->matches.count = 0;
	picker->cursor = (struct cursor){ 0 };
	for (int rank = 1; rank <= worst; rank++)
		for (size_t i = 0; i < picker->catalog.count; i++)
			if (ranks[i] == rank)
				vec_push(&picker->matches, i);
}

void ui_set_catalog(struct ui *ui, struct catalog *catalog)
{
	picker_deinit(&ui->picker);
	ui->picker.catalog = *catalog;
	ui->picker.loaded = true;
	*catalog = (struct catalog){ 0 };
	choose_current_events(ui);
	picker_filter(ui);
	ui->dirty = true;
}

void show_picker(struct ui *ui, long unused)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	(void)unused;
	ui->overlay = &picker_pane;
	prompt_for_event(ui);
	if (!ui->options.live)
		ui->timeline->ops->plans(ui->timeline, &plans);
	else if (!ui->picker.loaded)
		screen_ask(ui, (struct ui_command){ UI_NEED_CATALOG });
	vec_each (plan, &plans)
		add_plan_events(&ui->picker, *plan);
	choose_current_events(ui);
	picker_filter(ui);
}

static const struct catalog_entry *selected_entry(const struct picker *picker)
{
	if (!picker->matches.count)
		return NULL;
	return &picker->catalog.items[picker->matches.items[picker->cursor.index]];
}

static bool can_choose(struct ui *ui, const struct catalog_entry *entry)
{
	if (entry->problem)
		screen_say(ui, UI_PROBLEM, "%s cannot be sampled here: %s", entry->name,
			   entry->problem);
	return !entry->problem;
}

void picker_toggle(struct ui *ui, long unused)
{
	struct strlist *chosen = &ui->picker.chosen;
	const struct catalog_entry *entry = selected_entry(&ui->picker);
	int index = entry ? strlist_find(chosen, entry->name) : -1;

	(void)unused;
	if (index == PLAN_REFERENCE) {
		screen_say(ui, UI_NEWS, "%s tells running time, and is always collected.",
			   entry->name);
	} else if (index > 0) {
		free(chosen->items[index]);
		memmove(chosen->items + index, chosen->items + index + 1,
			(--chosen->count - index) * sizeof *chosen->items);
		ui->picker.changed = true;
	} else if (entry && ui->options.live && can_choose(ui, entry)) {
		strlist_add(chosen, entry->name);
		ui->picker.changed = true;
	}
}

/* With no box changed, Enter adds the selected event or, if none matches, the one typed. */
void picker_submit(struct ui *ui)
{
	struct picker *picker = &ui->picker;
	const struct catalog_entry *entry = selected_entry(picker);
	const char *name = entry ? entry->name : strbuf_text(&ui->prompt.text);
	AUTO(strlist_deinit) struct strlist events = { 0 };

	if (!ui->options.live || (!picker->changed && strlist_find(&picker->chosen, name) >= 0)) {
		if (!entry)
			return;
		if (!ui->options.live)
			seek_event(ui, name);
		sort_by_event(ui, name);
		prompt_close(ui);
		return;
	}
	strlist_extend(&events, &picker->chosen);
	if (!picker->changed || !entry) {
		if (entry && !can_choose(ui, entry))
			return;
		strlist_add(&events, name);
	}
	AUTO_FREE char *list = strlist_join(&events, ",");

	screen_ask(ui, (struct ui_command){ UI_SET_EVENTS, list });
}

static void draw_entry(const struct ui *ui, const struct catalog_entry *entry, struct pen *pen)
{
	bool chosen = strlist_find(&ui->picker.chosen, entry->name) >= 0;
	enum ink ink = entry->problem ? INK_FAINT : INK_PLAIN;
	const char *words = entry->problem ? entry->problem : entry->description;
	AUTO_FREE char *safe_name = text_safe(entry->name), *about = text_safe(words ? words : "");

	if (ui->options.live)
		pen_text(pen, chosen ? INK_LIVE : ink,
			 chosen           ? "[x] "
			 : entry->problem ? " -  "
					  : "[ ] ");
	struct pen column = pen_split(pen, MIN(pen_room(pen) * 2 / 5, 50));
	AUTO_FREE char *name = ellipsize_middle(safe_name, pen_room(&column) - 1);

	pen_text(&column, chosen ? INK_STRONG : ink, name);
	pen_text(pen, ink, about);
}

static void draw(struct ui *ui, int top, int height)
{
	struct picker *picker = &ui->picker;
	struct cursor *cursor = &picker->cursor;
	struct pen pen = pen_at(&ui->canvas, top++);
	size_t count = picker->matches.count;

	pen_format(&pen, INK_HEADING, " %zu of %zu events", count, picker->catalog.count);
	if (ui->options.live)
		pen_format(&pen, INK_HEADING, ", %zu chosen", picker->chosen.count);
	pen_fill(&pen, INK_HEADING, " ");
	height--;
	if (!count)
		draw_notice(ui, top, height,
			    ui->options.live
				    ? "No event matches. Enter tries the name as typed: r00c0 "
				      "and page-faults:u:sa=100 work too."
				    : "This result has no such event.");
	cursor->top = fit_scroll(cursor->top, cursor->index, count, height);
	for (size_t i = cursor->top; i < MIN(count, cursor->top + height); i++) {
		pen = begin_row(ui, top++, (long)i - (long)cursor->index);
		draw_entry(ui, &picker->catalog.items[picker->matches.items[i]], &pen);
	}
}

char *picker_hint(const struct ui *ui)
{
	const struct catalog_entry *entry = selected_entry(&ui->picker);

	if (!entry)
		return str_dup("");
	AUTO_FREE char *text =
		str_format("%s%s%s%s  %s", entry->name, *entry->source ? " (" : "", entry->source,
			   *entry->source ? ")" : "", entry->description ? entry->description : "");

	return text_safe(text);
}

static void move(struct ui *ui, long step)
{
	ui->picker.cursor.index = fit_step(ui->picker.cursor.index, step, ui->picker.matches.count);
}

const struct pane picker_pane = { IN_PICKER, draw, move, picker_toggle };
