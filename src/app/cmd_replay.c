/* `samptop -r`: a result in the screen, and what the screen asks for. */
#include <string.h>

#include "commands.h"
#include "log.h"
#include "notice_router.h"
#include "open_result.h"
#include "ratios.h"
#include "samptop/query/report.h"
#include "samptop/run/snapshots.h"
#include "samptop/store/folder.h"
#include "signals.h"

struct replayed_result {
	struct open_result opened;
	struct snapshots *snapshots;
};

struct replay {
	const struct options *options;
	struct extra_ratios ratios;
	/* The registry's ratios and the user's, which need not suit every result. */
	struct ratio_list shown_ratios;
	struct replayed_result *shown;
	bool is_activity;
	struct notice_router *notices;
	struct ui *ui;
	struct code_library *code;
	int signal_fd;

	/* For the screen's slow jobs: the result from which the next step goes on. */
	char *last_opened;
};

/* Waits for its snapshots. */
static void replayed_result_free(void *item)
{
	struct replayed_result *result = item;

	snapshots_free(result->snapshots);
	open_result_close(&result->opened);
	free(result);
}

static struct replayed_result *replayed_result_new(struct replay *replay, const char *name,
						   struct error *err)
{
	struct replayed_result *result = mem_new(1, sizeof *result);

	if (!open_result_init(&result->opened, replay->options, name, err)) {
		replayed_result_free(result);
		return NULL;
	}
	result->snapshots = snapshots_new(result_set_timeline(result->opened.set),
					  options_activity(replay->options), NULL,
					  notice_router_listener(replay->notices));
	free(replay->last_opened);
	replay->last_opened = str_dup(result->opened.name);
	return result;
}

/* Checks the selection and the ratios that are wanted, which are then shown where they can be. */
static bool accept_ratios(struct replay *replay, struct error *err)
{
	struct timeline *timeline = result_set_timeline(replay->shown->opened.set);
	struct query query =
		extra_ratios_query(&replay->ratios, replay->options, (struct span){ 0 });
	struct report *report = report_new(timeline, &query, err);
	bool ok = report;

	report_free(report);
	vec_each (ratio, &replay->ratios.wanted)
		if (ok)
			ratio_list_add(&replay->shown_ratios, ratio);
	ratio_list_deinit(&replay->ratios.wanted);
	return ok;
}

static void show_result(struct replay *replay)
{
	struct open_result *opened = &replay->shown->opened;
	AUTO(strlist_deinit) struct strlist warnings = { 0 };

	ui_set_timeline(replay->ui, result_set_timeline(opened->set), opened->name);
	result_set_warnings(opened->set, &warnings);
	AUTO_FREE char *text = strlist_join(&warnings, "\n");

	if (warnings.count)
		ui_tell(replay->ui, UI_PROBLEM, text);
}

/* An activity's results are all on the screen's timeline. */
static void find_in_activity(struct replay *replay, struct ui_command *command)
{
	const struct open_result *opened = &replay->shown->opened;
	const char *name = result_set_neighbour(opened->set, command->span.from_ns, command->step,
						&command->found);

	if (name)
		ui_tell(replay->ui, UI_NEWS, name);
	else
		error_set(&command->err, "this is the %s result of %s",
			  command->step < 0 ? "first" : "last", opened->name);
}

/* The name of the result `step` places from this one in its activity, or NULL. */
static char *find_neighbour(const char *name, int step, struct error *err)
{
	const char *separator = strstr(name, "::");
	AUTO(result_places_deinit) struct result_places all = { 0 };

	if (!separator) {
		error_set(err, "%s is a file of its own, not one of an activity's results", name);
		return NULL;
	}
	AUTO_FREE char *activity = str_ndup(name, (size_t)(separator - name));
	AUTO_FREE char *folder = folder_default(err);

	if (!folder || !folder_list(folder, activity, &all, err))
		return NULL;
	for (size_t i = 0; i < all.count; i++)
		if (strcmp(all.items[i].name, name) == 0 && i + (size_t)step < all.count)
			return str_dup(all.items[i + (size_t)step].name);
	error_set(err, "%s is the %s result of %s", name, step < 0 ? "first" : "last", activity);
	return NULL;
}

/* Passes over results that do not open. */
static void open_neighbour(void *context, struct ui_command *command)
{
	struct replay *replay = context;
	AUTO_FREE char *name = str_dup(replay->last_opened);

	while (name && !command->result) {
		AUTO_FREE char *previous = name;

		name = find_neighbour(previous, command->step,
				      command->err.kind ? NULL : &command->err);
		if (name)
			command->result = replayed_result_new(replay, name, &command->err);
	}
}

/* The command takes the old result with it, which is so closed in the background. */
static void show_neighbour(void *context, struct ui_command *command)
{
	struct replay *replay = context;
	struct replayed_result *old = replay->shown;

	if (!command->result)
		return;
	replay->shown = command->result;
	command->result = old;
	show_result(replay);
	if (command->err.kind)
		ui_tell(replay->ui, UI_NEWS, command->err.text);
	command->err = (struct error){ 0 };
}

/* False when it is time to quit. Nothing here may take long. */
static bool handle_command(struct replay *replay, struct ui_command *command)
{
	switch (command->action) {
	case UI_ATTEND:
		return !signals_read(replay->signal_fd).number;
	case UI_SAVE:
		snapshots_save(replay->shown->snapshots, command->span);
		return true;
	case UI_STEP_RESULT:
		if (replay->is_activity)
			find_in_activity(replay, command);
		else
			ui_answer_later(replay->ui,
					(struct ui_slow_job){ open_neighbour, show_neighbour,
							      replayed_result_free },
					replay);
		return true;
	case UI_ADD_RATIO:
		if (extra_ratios_add(&replay->ratios, command->text, &command->err))
			accept_ratios(replay, &command->err);
		return true;
	default:
		return command->action != UI_QUIT;
	}
}

static void lines_added(void *notices)
{
	notice_router_refresh(notices);
}

static void replay_deinit(struct replay *replay)
{
	code_library_free(replay->code);
	if (replay->shown) {
		snapshots_free(replay->shown->snapshots);
		open_result_deinit(&replay->shown->opened);
		free(replay->shown);
	}
	free(replay->last_opened);
	notice_router_free(replay->notices);
	ratio_list_deinit(&replay->shown_ratios);
	extra_ratios_deinit(&replay->ratios);
}

int cmd_replay(struct options *options, struct error *err)
{
	if (!ui_can_run()) {
		log_message(
			"this is no terminal that can show the screen, so here is a plain table, as from 'samptop view'");
		return cmd_view(options, err);
	}
	AUTO_CLOSE int signal_fd = -1;
	AUTO(replay_deinit)
	struct replay replay = { .options = options, .notices = notice_router_new() };
	struct span span;

	if (!extra_ratios_init(&replay.ratios, options, err) ||
	    !(replay.shown = replayed_result_new(&replay, result_argument(options), err)) ||
	    !open_result_span(&replay.shown->opened, options, &span, err))
		return err->kind;
	result_set_limit(replay.shown->opened.set, span);
	replay.is_activity = result_set_count(replay.shown->opened.set) > 1;
	/* Only now, so that Ctrl-C ends a long import. */
	signal_fd = replay.signal_fd = signals_open();
	vec_each (ratio, registry_ratios(replay.ratios.registry))
		ratio_list_add(&replay.shown_ratios, ratio);
	options->code = replay.code =
		code_library_new(&(struct code_library_options){ .folders = &options->source_dirs,
								 .lines_added = lines_added,
								 .context = replay.notices });
	struct ui_options ui_options = options_screen(options, signal_fd);

	ui_options.optional_ratios = &replay.shown_ratios;
	if (!accept_ratios(&replay, err) || !(replay.ui = ui_new(&ui_options, err)))
		return err->kind;
	notice_router_set_screen(replay.notices, replay.ui);
	show_result(&replay);
	while (handle_command(&replay, ui_run(replay.ui)))
		continue;
	notice_router_close_screen(replay.notices);
	return 0;
}
