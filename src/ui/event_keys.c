#include "event_keys.h"

#include <string.h>
#include <strings.h>

#include "prompt.h"
#include "sort_keys.h"
#include "time_keys.h"

/* Stands among the groups for events that were chosen by name. */
static const char chosen_events[] = "events";

static const char *group_of(const struct plan *plan)
{
	return plan->group ? plan->group : chosen_events;
}

static bool has_group(const struct plan *plan, const char *name)
{
	return strcasecmp(group_of(plan), name) == 0;
}

static bool has_event(const struct plan *plan, const char *name)
{
	return plan_find_event(plan, name) >= 0;
}

const char *current_group(const struct screen *screen)
{
	const struct plan *plan = window_plan(&screen->window);
	const struct ui_command *asked = command_queue_find(&screen->commands, UI_SET_GROUP);

	if (asked)
		return asked->text ? asked->text : chosen_events;
	if (screen->window.following && screen->collecting.group)
		return screen->collecting.group;
	if (screen->window.following && screen->collecting.chose_events)
		return chosen_events;
	return plan ? group_of(plan) : NULL;
}

static void offer_first(struct strlist *groups, const char *name)
{
	if (strlist_find(groups, name) >= 0)
		return;
	strlist_add(groups, name);
	char *added = groups->items[groups->count - 1];

	memmove(groups->items + 1, groups->items, (groups->count - 1) * sizeof *groups->items);
	groups->items[0] = added;
}

/* Adds what the run began with to the groups on offer, so that Tab leads back to it. */
static void complete_groups(struct screen *screen)
{
	const struct plan *plan = window_plan(&screen->window);

	if (screen->collecting.chose_events)
		offer_first(&screen->collecting.groups, chosen_events);
	else if (plan)
		offer_first(&screen->collecting.groups, group_of(plan));
}

static void note_groups(struct screen *screen, struct ui_command *command)
{
	vec_each (group, &command->groups) {
		AUTO_FREE char *name = text_safe(*group);

		strlist_add(&screen->collecting.groups, name);
	}
	complete_groups(screen);
}

void ask_for_groups(struct screen *screen)
{
	screen_ask(screen, (struct ui_command){ UI_NEED_GROUPS }, note_groups);
}

bool can_step_group(const struct screen *screen)
{
	return !command_queue_find(&screen->commands, UI_NEED_GROUPS);
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name)
{
	vec_each (entry, catalog)
		if (event_same_name(entry->name, name))
			return entry;
	return NULL;
}

void catalog_add_plan(struct catalog *catalog, const struct plan *plan)
{
	vec_each (event, &plan->events)
		if (!(event->flags & (EVENT_AUXILIARY | EVENT_WAIT)) &&
		    !catalog_find(catalog, event->name))
			vec_push(catalog, (struct catalog_entry){ str_dup(event->name), str_dup(""),
								  str_dup("") });
}

void find_result_events(struct screen *screen)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };
	struct collecting *collecting = &screen->collecting;

	strlist_deinit(&collecting->groups);
	catalog_deinit(&collecting->catalog);
	screen->timeline->ops->plans(screen->timeline, &plans);
	vec_each (plan, &plans) {
		if (strlist_find(&collecting->groups, group_of(*plan)) < 0)
			strlist_add(&collecting->groups, group_of(*plan));
		catalog_add_plan(&collecting->catalog, *plan);
	}
}

/* What is collected from now on shows only in new samples. */
static void resume(struct screen *screen)
{
	if (!screen->options.live || screen->ended || screen->window.following)
		return;
	screen_tell(screen, UI_NEWS, "Back to live, as only new samples have that. [ goes back.");
	go_live(screen, 0);
}

static void note_group(struct screen *screen, struct ui_command *command)
{
	free(screen->collecting.group);
	screen->collecting.group = str_dup(command->text ? command->text : chosen_events);
}

void choose_group(struct screen *screen, long index)
{
	const char *name = screen->collecting.groups.items[index];

	if (!screen->options.live) {
		seek_plan(screen, has_group, name);
		return;
	}
	screen_ask(
		screen,
		(struct ui_command){ UI_SET_GROUP, strcmp(name, chosen_events) != 0 ? name : NULL },
		note_group);
	resume(screen);
}

void step_group(struct screen *screen, long step)
{
	const struct strlist *groups = &screen->collecting.groups;
	long count = (long)groups->count;
	long index = current_group(screen) ? strlist_find(groups, current_group(screen)) : -1;

	if (index < 0 && count)
		choose_group(screen, step > 0 ? 0 : count - 1);
	else if (count > 1)
		choose_group(screen, (index + count + step) % count);
	else
		step_event(screen, step);
}

/* If the user has not waited for the answer, the prompt and any pause are newer, and stay. */
static void leave_prompt(struct screen *screen, const struct ui_command *command)
{
	if (screen->commands.awaited != command)
		return;
	prompt_close(screen);
	resume(screen);
}

static void note_events(struct screen *screen, struct ui_command *command)
{
	const char *comma = strrchr(command->text, ',');
	AUTO_FREE char *name = str_dup(comma ? comma + 1 : command->text);
	char *sav = strstr(name, ":sa=");

	if (sav)
		*sav = '\0';
	screen->collecting.chose_events = true;
	complete_groups(screen);
	free(TAKE(screen->collecting.group));
	leave_prompt(screen, command);
	sort_by_event(screen, text_trim(name));
}

void collect_events(struct screen *screen, const struct strlist *names)
{
	AUTO_FREE char *list = strlist_join(names, ",");

	screen_await(screen, (struct ui_command){ UI_SET_EVENTS, list }, note_events);
}

void go_to_event(struct screen *screen, const char *name)
{
	if (!screen->options.live)
		seek_plan(screen, has_event, name);
	sort_by_event(screen, name);
}

static char *ratio_hint(const struct screen *screen)
{
	const struct plan *plan = window_plan(&screen->window);
	struct strbuf hint = { 0 };

	strbuf_add(&hint, "A ratio's name, or NAME=FORMULA with numbers, + - * / ( ) min max, and "
			  "events in brackets:");
	for (size_t i = 0; plan && i < plan->events.count; i++)
		strbuf_format(&hint, " [%s]", plan->events.items[i].name);
	strbuf_add(&hint, " [window:seconds]");
	return strbuf_take(&hint);
}

static void note_ratio(struct screen *screen, struct ui_command *command)
{
	AUTO_FREE char *typed = str_ndup(command->text, strcspn(command->text, "="));
	const char *name = text_trim(typed);

	leave_prompt(screen, command);
	if (screen_pane(screen)->ops->kind == IN_FLAME) {
		free(screen->colour_ratio);
		screen->colour_ratio = str_dup(name);
	}
	sort_by_ratio(screen, name);
	screen_outdate(screen, CHANGED_ROWS);
}

static void submit_ratio(struct screen *screen);

static const struct prompt_kind ratio_prompt = { "Ratio", "Enter:Add Esc:Cancel", submit_ratio,
						 ratio_hint };

/* A formula without a name gets one, which shows in the prompt so that a fault's position holds. */
static void submit_ratio(struct screen *screen)
{
	const char *text = prompt_text(screen);

	if (!*text) {
		prompt_close(screen);
		return;
	}
	if (!strchr(text, '=') && strchr(text, '[')) {
		AUTO_FREE char *named =
			str_format("ratio%u=%s", ++screen->collecting.unnamed_ratios, text);

		prompt_open(screen, &ratio_prompt, named);
	}
	screen_await(screen, (struct ui_command){ UI_ADD_RATIO, prompt_text(screen) }, note_ratio);
}

void prompt_for_ratio(struct screen *screen, long unused)
{
	(void)unused;
	prompt_open(screen, &ratio_prompt, "");
}
