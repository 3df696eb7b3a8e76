/* `samptop`: the live screen, and what it asks of the collector. */
#include "collector.h"
#include "commands.h"
#include "samptop/query/report.h"
#include "say.h"

struct live {
	struct collector *collector;
	struct ui *ui;
	/* What is being collected: groups, or else the events last chosen; and the user's ratios.
	 */
	struct event_spec wishes;
	/* The events last chosen by name, with the groups that were asked for beside them. */
	struct event_spec chosen;
	enum stack_mode stacks;
};

static void wishes_deinit(struct event_spec *wishes)
{
	strlist_deinit(&wishes->events);
	strlist_deinit(&wishes->groups);
	strlist_deinit(&wishes->ratios);
}

static void wishes_copy(struct event_spec *to, const struct event_spec *from)
{
	strlist_extend(&to->events, &from->events);
	strlist_extend(&to->groups, &from->groups);
	strlist_extend(&to->ratios, &from->ratios);
}

static bool collect_differently(struct live *live, const struct ui_command *command,
				struct error *err)
{
	AUTO(wishes_deinit) struct event_spec wishes = { 0 };
	enum stack_mode stacks =
		command->action == UI_COLLECT_STACKS ? command->stacks : live->stacks;

	if (command->action == UI_SET_GROUP && !command->text) {
		strlist_extend(&wishes.events, &live->chosen.events);
		strlist_extend(&wishes.groups, &live->chosen.groups);
		strlist_extend(&wishes.ratios, &live->wishes.ratios);
	} else if (command->action == UI_SET_GROUP || command->action == UI_SET_EVENTS) {
		strlist_add(command->action == UI_SET_GROUP ? &wishes.groups : &wishes.events,
			    command->text);
		strlist_extend(&wishes.ratios, &live->wishes.ratios);
	} else {
		wishes_copy(&wishes, &live->wishes);
	}
	if (command->action == UI_ADD_RATIO) {
		/* The default group would give way to the ratio. */
		if (!wishes.events.count && !wishes.groups.count && !wishes.ratios.count)
			strlist_add(&wishes.groups, "general");
		strlist_add(&wishes.ratios, command->text);
	}
	if (!collector_change(live->collector, &wishes, stacks, err))
		return false;
	wishes_deinit(&live->wishes);
	wishes_copy(&live->wishes, &wishes);
	if (command->action == UI_SET_EVENTS) {
		wishes_deinit(&live->chosen);
		wishes_copy(&live->chosen, &wishes);
	}
	live->stacks = stacks;
	return true;
}

static void offer_groups(struct live *live)
{
	AUTO(strlist_deinit) struct strlist names = { 0 };

	registry_usable_groups(live->collector->registry, &live->collector->rights, &names);
	ui_set_groups(live->ui, &names);
}

static void offer_catalog(struct live *live)
{
	struct catalog catalog = { 0 };

	registry_catalog(live->collector->registry, &live->collector->rights, NULL, &catalog);
	ui_set_catalog(live->ui, &catalog);
}

/* When COMMAND ends the screen stays, so that there is time to look. */
static bool attend(struct live *live)
{
	struct collector *collector = live->collector;

	collector_attend(collector);
	if (collector->stop.stop)
		return false;
	if (collector->running && collector->child && child_status(collector->child) >= 0) {
		AUTO_FREE char *text =
			str_format("%s ended with status %d. Its samples stay here until you quit.",
				   collector->options->command[0], child_status(collector->child));

		collector_stop(collector);
		ui_set_ended(live->ui);
		ui_tell(live->ui, UI_NEWS, text);
	}
	return true;
}

static bool obey(struct live *live, const struct ui_command *command)
{
	struct collector *collector = live->collector;
	struct error err;

	switch (command->action) {
	case UI_QUIT:
		return false;
	case UI_ATTEND:
		return attend(live);
	case UI_SET_GROUP:
	case UI_SET_EVENTS:
	case UI_ADD_RATIO:
	case UI_COLLECT_STACKS:
		if (!collect_differently(live, command, &err))
			ui_command_failed(live->ui, err.text);
		break;
	case UI_NEED_GROUPS:
		offer_groups(live);
		break;
	case UI_NEED_CATALOG:
		offer_catalog(live);
		break;
	case UI_SAVE:
		saver_save(collector->saver, command->span, NULL);
		break;
	case UI_NEED_LINES:
		if (command->text)
			line_worker_ask_if_cheap(collector->lines, command->names, command->text);
		else
			line_worker_ask(collector->lines, command->names);
		break;
	case UI_STEP_RESULT:
		break;
	}
	return true;
}

static bool check_selection(struct collector *collector, struct error *err)
{
	struct query query = options_query(collector->options, SPAN_ALL);
	struct report *report = report_new(collector->preview, &query, err);

	report_free(report);
	return !err->kind;
}

static void show(struct live *live, struct error *err)
{
	struct collector *collector = live->collector;

	collector_set_screen(collector, live->ui);
	if (collector_start(collector, err)) {
		struct ui_command command;

		ui_set_timeline(live->ui, collector->timeline, NULL);
		do
			command = ui_run(live->ui);
		while (obey(live, &command));
	}
	/* The terminal is given back first: stopping waits for samples that are yet to be named. */
	collector_set_screen(collector, NULL);
}

int cmd_live(struct options *options, struct error *err)
{
	if (!ui_can_run()) {
		say("this is no terminal that can show the screen, so here are plain tables, as with -b");
		options->mode = MODE_BATCH;
		return cmd_batch(options, err);
	}
	AUTO(collector_cleanup) struct collector *collector = collector_new(options, err);

	if (!collector || !check_selection(collector, err))
		return err->kind;
	struct ui_options ui_options = options_screen(options, collector->signal_fd);
	struct live live = { .collector = collector, .stacks = options->stacks };

	ui_options.chose_events = options->wishes.events.count;
	live.ui = ui_new(&ui_options, err);
	if (!live.ui)
		return err->kind;
	wishes_copy(&live.wishes, &options->wishes);
	wishes_copy(&live.chosen, &options->wishes);
	show(&live, err);
	ui_free(live.ui);
	wishes_deinit(&live.wishes);
	wishes_deinit(&live.chosen);
	saver_recap(collector->saver);
	return err->kind;
}
