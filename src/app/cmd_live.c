/* `samptop`: the live screen, and what it asks of the collector. */
#include "collector.h"
#include "commands.h"
#include "log.h"
#include "samptop/query/report.h"

struct live_screen {
	struct collector *collector;
	struct ui *ui;
	bool command_ended;

	/* The rest is for the screen's slow jobs. Once sampling has begun, only they use the
	 * registry or change the collection. `chosen` is as `spec` was when events were last chosen
	 * by name. */
	struct event_spec spec, chosen;
	enum stack_mode stacks;
};

static void spec_assign(struct event_spec *to, const struct event_spec *from)
{
	event_spec_deinit(to);
	strlist_extend(&to->events, &from->events);
	strlist_extend(&to->groups, &from->groups);
	strlist_extend(&to->ratios, &from->ratios);
}

/* The user's ratios stay through every change. */
static void make_spec(const struct live_screen *live, const struct ui_command *command,
		      struct event_spec *spec)
{
	if (command->action == UI_SET_EVENTS) {
		strlist_add(&spec->events, command->text);
	} else if (command->action == UI_SET_GROUP && command->text) {
		strlist_add(&spec->groups, command->text);
	} else {
		const struct event_spec *kept =
			command->action == UI_SET_GROUP ? &live->chosen : &live->spec;

		strlist_extend(&spec->events, &kept->events);
		strlist_extend(&spec->groups, &kept->groups);
	}
	strlist_extend(&spec->ratios, &live->spec.ratios);
	if (command->action != UI_ADD_RATIO)
		return;
	/* The default group would give way to the ratio. */
	if (!spec->events.count && !spec->groups.count && !spec->ratios.count)
		strlist_add(&spec->groups, "general");
	strlist_add(&spec->ratios, command->text);
}

static void change_events(void *context, struct ui_command *command)
{
	struct live_screen *live = context;
	AUTO(event_spec_deinit) struct event_spec spec = { 0 };
	enum stack_mode stacks =
		command->action == UI_COLLECT_STACKS ? command->stacks : live->stacks;

	make_spec(live, command, &spec);
	if (!collector_change(live->collector, &spec, stacks, &command->err))
		return;
	spec_assign(&live->spec, &spec);
	if (command->action == UI_SET_EVENTS)
		spec_assign(&live->chosen, &spec);
	live->stacks = stacks;
}

static void collect_waits(void *context, struct ui_command *command)
{
	collection_add_waits(((struct collector *)context)->collection, &command->err);
}

static void find_groups(void *context, struct ui_command *command)
{
	struct collector *collector = context;

	registry_usable_groups(collector->registry, &collector->rights, &command->groups);
}

static void find_catalog(void *context, struct ui_command *command)
{
	struct collector *collector = context;

	registry_catalog(collector->registry, &collector->rights, NULL, &command->catalog);
}

static void stop_sampling(void *context, struct ui_command *command)
{
	(void)command;
	collection_stop(((struct live_screen *)context)->collector->collection);
}

/* When COMMAND ends the screen stays, so that there is time to look. */
static void show_command_status(void *context, struct ui_command *command)
{
	struct live_screen *live = context;
	AUTO_FREE char *text = str_format(
		"%s ended with status %d. Its samples stay here until you quit.",
		live->collector->options->command[0], child_status(live->collector->child));

	(void)command;
	ui_set_ended(live->ui);
	ui_tell(live->ui, UI_NEWS, text);
}

static bool handle_wakeup(struct live_screen *live)
{
	struct collector *collector = live->collector;

	collector_check(collector);
	if (collector->stop.number)
		return false;
	if (!live->command_ended && collector->child && child_status(collector->child) >= 0) {
		live->command_ended = true;
		ui_answer_later(live->ui,
				(struct ui_slow_job){ stop_sampling, show_command_status }, live);
	}
	return true;
}

static void ask_for_lines(struct live_screen *live, const struct ui_command *command)
{
	struct line_worker *lines = collection_lines(live->collector->collection);

	if (command->text)
		line_worker_ask_if_cheap(lines, command->names, command->text);
	else
		line_worker_ask(lines, command->names);
}

/* False when it is time to quit. */
static bool handle_command(struct live_screen *live, const struct ui_command *command)
{
	switch (command->action) {
	case UI_QUIT:
		return false;
	case UI_ATTEND:
		return handle_wakeup(live);
	case UI_SET_GROUP:
	case UI_SET_EVENTS:
	case UI_ADD_RATIO:
	case UI_COLLECT_STACKS:
		ui_answer_later(live->ui, (struct ui_slow_job){ change_events }, live);
		break;
	case UI_COLLECT_WAITS:
		ui_answer_later(live->ui, (struct ui_slow_job){ collect_waits }, live->collector);
		break;
	case UI_NEED_GROUPS:
		ui_answer_later(live->ui, (struct ui_slow_job){ find_groups }, live->collector);
		break;
	case UI_NEED_CATALOG:
		ui_answer_later(live->ui, (struct ui_slow_job){ find_catalog }, live->collector);
		break;
	case UI_SAVE:
		snapshots_save(live->collector->snapshots, command->span);
		break;
	case UI_NEED_LINES:
		ask_for_lines(live, command);
		break;
	case UI_STEP_RESULT:
		break;
	}
	return true;
}

static bool check_selection(struct collector *collector, struct error *err)
{
	struct query query = options_query(collector->options, SPAN_ALL);

	report_free(report_new(collection_preview(collector->collection), &query, err));
	return !err->kind;
}

static void run_screen(struct live_screen *live, struct error *err)
{
	struct collector *collector = live->collector;
	struct ui_options options = options_screen(collector->options, collector->signal_fd);

	live->ui = ui_new(&options, err);
	if (!live->ui)
		return;
	notice_router_set_screen(collector->notices, live->ui);
	if (collector_start(collector, err)) {
		ui_set_timeline(live->ui, collection_timeline(collector->collection), NULL);
		while (handle_command(live, ui_run(live->ui)))
			continue;
	}
	/* The terminal is given back first: stopping waits for samples that are yet to be named. */
	notice_router_close_screen(collector->notices);
}

int cmd_live(struct options *options, struct error *err)
{
	if (!ui_can_run()) {
		log_message(
			"this is no terminal that can show the screen, so here are plain tables, as with -b");
		options->mode = MODE_BATCH;
		return cmd_batch(options, err);
	}
	if (!options->chose_stacks) {
		options->stacks = STACKS_FP;
		options->auto_stacks = true;
	}
	AUTO(collector_cleanup) struct collector *collector = collector_new(options, err);
	struct live_screen live = { .collector = collector, .stacks = options->stacks };

	if (!collector || !check_selection(collector, err))
		return err->kind;
	/* If the kernel can't tell them, the key says so. */
	if (options->target.pids.count)
		collection_add_waits(collector->collection, NULL);
	spec_assign(&live.spec, &options->event_spec);
	spec_assign(&live.chosen, &options->event_spec);
	run_screen(&live, err);
	event_spec_deinit(&live.spec);
	event_spec_deinit(&live.chosen);
	collector_finish(collector, err);
	return err->kind;
}
