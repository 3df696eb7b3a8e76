#include "picker_pane.h"

#include <string.h>

#include "event_keys.h"
#include "pane_draw.h"
#include "prompt.h"
#include "samptop/base/ellipsize.h"

struct picker_pane {
	struct pane pane;
	const struct catalog *catalog;
	struct strlist chosen;
	bool changed;
	VEC(size_t) matches;
};

static struct picker_pane *own_pane(const struct screen *screen)
{
	return (struct picker_pane *)screen->overlay;
}

static void deinit(struct pane *pane)
{
	strlist_deinit(&((struct picker_pane *)pane)->chosen);
	vec_deinit(&((struct picker_pane *)pane)->matches);
}

/* Lower is better; 0 is no match. */
static int match_rank(const struct picker_pane *picker, const struct catalog_entry *entry,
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

static void filter(struct screen *screen)
{
	struct picker_pane *picker = own_pane(screen);
	AUTO_FREE int *ranks = mem_new(picker->catalog->count, sizeof *ranks);
	int worst = 0;

	for (size_t i = 0; i < picker->catalog->count; i++) {
		ranks[i] = match_rank(picker, &picker->catalog->items[i], prompt_text(screen));
		worst = MAX(worst, ranks[i]);
	}
	picker->matches.count = 0;
	picker->pane.cursor = (struct list_cursor){ 0 };
	for (int rank = 1; rank <= worst; rank++)
		for (size_t i = 0; i < picker->catalog->count; i++)
			if (ranks[i] == rank)
				vec_push(&picker->matches, i);
}

static const struct catalog_entry *selected_entry(const struct picker_pane *picker)
{
	if (!picker->matches.count)
		return NULL;
	return &picker->catalog->items[picker->matches.items[picker->pane.cursor.index]];
}

static bool can_choose(struct screen *screen, const struct catalog_entry *entry)
{
	if (entry->problem)
		screen_tell(screen, UI_PROBLEM, "%s cannot be sampled here: %s", entry->name,
			    entry->problem);
	return !entry->problem;
}

static void toggle(struct screen *screen)
{
	struct strlist *chosen = &own_pane(screen)->chosen;
	const struct catalog_entry *entry = selected_entry(own_pane(screen));
	int index = entry ? strlist_find(chosen, entry->name) : -1;

	if (index == PLAN_REFERENCE) {
		screen_tell(screen, UI_NEWS, "%s tells running time, and is always collected.",
			    entry->name);
	} else if (index > 0) {
		free(chosen->items[index]);
		memmove(chosen->items + index, chosen->items + index + 1,
			(--chosen->count - index) * sizeof *chosen->items);
		own_pane(screen)->changed = true;
	} else if (entry && screen->options.live && can_choose(screen, entry)) {
		strlist_add(chosen, entry->name);
		own_pane(screen)->changed = true;
	}
}

/* With no box changed, Enter adds the selected event or, if none matches, the one typed. */
static void submit(struct screen *screen)
{
	struct picker_pane *picker = own_pane(screen);
	const struct catalog_entry *entry = selected_entry(picker);
	const char *name = entry ? entry->name : prompt_text(screen);
	AUTO(strlist_deinit) struct strlist events = { 0 };

	if (!screen->options.live ||
	    (!picker->changed && strlist_find(&picker->chosen, name) >= 0)) {
		if (!entry)
			return;
		go_to_event(screen, name);
		prompt_close(screen);
		return;
	}
	strlist_extend(&events, &picker->chosen);
	if (!picker->changed || !entry) {
		if (entry && !can_choose(screen, entry))
			return;
		strlist_add(&events, name);
	}
	collect_events(screen, &events);
}

static void draw_entry(const struct screen *screen, const struct catalog_entry *entry,
		       struct row_writer *out)
{
	bool chosen = strlist_find(&own_pane(screen)->chosen, entry->name) >= 0;
	enum text_attr attr = entry->problem ? ATTR_FAINT : ATTR_PLAIN;
	const char *words = entry->problem ? entry->problem : entry->description;
	AUTO_FREE char *safe_name = text_safe(entry->name), *about = text_safe(words ? words : "");

	if (screen->options.live)
		writer_text(out, chosen ? ATTR_LIVE : attr,
			    chosen           ? "[x] "
			    : entry->problem ? " -  "
					     : "[ ] ");
	struct row_writer column = writer_split(out, MIN(writer_room(out) * 2 / 5, 50));
	AUTO_FREE char *name = ellipsize_middle(safe_name, writer_room(&column) - 1);

	writer_text(&column, chosen ? ATTR_STRONG : attr, name);
	writer_text(out, attr, about);
}

static void draw(struct screen *screen, int top, int height)
{
	struct picker_pane *picker = own_pane(screen);
	struct list_cursor *cursor = &picker->pane.cursor;
	struct row_writer out = writer_at(&screen->canvas, top++);
	size_t count = picker->matches.count;

	writer_format(&out, ATTR_HEADING, " %zu of %zu events", count, picker->catalog->count);
	if (screen->options.live)
		writer_format(&out, ATTR_HEADING, ", %zu chosen", picker->chosen.count);
	writer_fill(&out, ATTR_HEADING, " ");
	height--;
	if (!count && !screen->commands.awaited)
		draw_notice(screen, top, height,
			    screen->options.live
				    ? "No event matches. Enter tries the name as typed: r00c0 "
				      "and page-faults:u:sa=100 work too."
				    : "This result has no such event.");
	cursor->top = scroll_top(cursor->top, cursor->index, count, height);
	for (size_t i = cursor->top; i < MIN(count, cursor->top + height); i++) {
		out = begin_row(screen, top++, (long)i - (long)cursor->index);
		draw_entry(screen, &picker->catalog->items[picker->matches.items[i]], &out);
	}
}

static char *hint(const struct screen *screen)
{
	const struct catalog_entry *entry = selected_entry(own_pane(screen));

	if (!entry)
		return str_dup("");
	AUTO_FREE char *text =
		str_format("%s%s%s%s  %s", entry->name, *entry->source ? " (" : "", entry->source,
			   *entry->source ? ")" : "", entry->description ? entry->description : "");

	return text_safe(text);
}

static void move(struct screen *screen, long step)
{
	screen->overlay->cursor.index =
		scroll_step(screen->overlay->cursor.index, step, own_pane(screen)->matches.count);
}

static void fill(struct screen *screen)
{
	const struct plan *plan = window_plan(&screen->window);
	struct catalog *catalog = &screen->collecting.catalog;

	if (plan && screen->options.live) {
		catalog_add_plan(catalog, plan);
		vec_each (event, &plan->events)
			if (!(event->flags & (EVENT_AUXILIARY | EVENT_WAIT)))
				strlist_add(&own_pane(screen)->chosen,
					    catalog_find(catalog, event->name)->name);
	}
	filter(screen);
}

static void note_catalog(struct screen *screen, struct ui_command *command)
{
	if (!screen->collecting.catalog.count) {
		screen->collecting.catalog = command->catalog;
		command->catalog = (struct catalog){ 0 };
	}
	if (screen->commands.awaited == command)
		fill(screen);
}

void show_picker(struct screen *screen, long unused)
{
	static const struct pane_ops ops = {
		.kind = IN_PICKER,
		.pane_size = sizeof(struct picker_pane),
		.draw = draw,
		.step = move,
		.open = toggle,
		.deinit = deinit,
	};
	static const struct prompt_kind kinds[] = {
		{ "Search", "Enter:Sort by it Esc:Cancel", submit, hint, filter, toggle },
		{ "Search", "Space:Tick Enter:Collect Esc:Cancel", submit, hint, filter, toggle },
	};

	(void)unused;
	screen_set_overlay(screen, pane_new(&ops, NULL));
	screen->overlay->title = "events";
	own_pane(screen)->catalog = &screen->collecting.catalog;
	prompt_open(screen, &kinds[screen->options.live], "");
	if (screen->options.live && !screen->collecting.catalog.count)
		screen_await(screen, (struct ui_command){ UI_NEED_CATALOG }, note_catalog);
	else
		fill(screen);
}
