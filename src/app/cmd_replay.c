/* `samptop -r`: a result in the screen, and what the screen asks for. */
#include <string.h>

#include "commands.h"
#include "reading.h"
#include "samptop/query/report.h"
#include "saver.h"
#include "say.h"
#include "signals.h"
#include "tables.h"

struct replay {
	const struct options *options;
	struct extra_ratios ratios;
	/* The library's ratios and the user's, which need not suit every result of the activity. */
	struct ratio_list shown_ratios;
	struct reading reading;
	struct saver *saver;
	struct ui *ui;
	int signal_fd;
};

/* Checks the selection and the ratios that are wanted, which are then shown wherever they can be.
 */
static bool accept_ratios(struct replay *replay, struct error *err)
{
	struct timeline *timeline = result_timeline(replay->reading.result);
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

/* Shows the result that has just been opened. */
static void show(struct replay *replay)
{
	struct timeline *timeline = result_timeline(replay->reading.result);
	AUTO_FREE char *warning = result_warning(replay->reading.result);

	saver_free(replay->saver);
	replay->saver = saver_new(timeline, replay->options->activity, NULL);
	saver_set_screen(replay->saver, replay->ui);
	ui_set_timeline(replay->ui, timeline, replay->reading.place.name);
	if (warning)
		ui_tell(replay->ui, UI_PROBLEM, warning);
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
static bool step_result(struct replay *replay, int step, struct error *err)
{
	AUTO_FREE char *name = str_dup(replay->reading.place.name);
	struct reading next, old = replay->reading;

	for (;;) {
		AUTO_FREE char *previous = name;

		name = find_neighbour(previous, step, err->kind ? NULL : err);
		if (!name)
			return false;
		if (reading_open(&next, replay->options, name, err))
			break;
		reading_close(&next);
	}
	replay->reading = next;
	show(replay);
	if (err->kind)
		ui_tell(replay->ui, UI_NEWS, err->text);
	reading_close(&old);
	return true;
}

static bool obey(struct replay *replay, const struct ui_command *command)
{
	struct error err = { 0 };
	bool ok = true;

	if (command->action == UI_ATTEND)
		return !signals_read(replay->signal_fd).stop;
	if (command->action == UI_SAVE)
		saver_save(replay->saver, command->span, NULL);
	else if (command->action == UI_STEP_RESULT)
		ok = step_result(replay, command->step, &err);
	else if (command->action == UI_ADD_RATIO)
		ok = extra_ratios_add(&replay->ratios, command->text, &err) &&
		     accept_ratios(replay, &err);
	if (!ok)
		ui_command_failed(replay->ui, err.text);
	return command->action != UI_QUIT;
}

static void replay_deinit(struct replay *replay)
{
	saver_free(replay->saver);
	reading_deinit(&replay->reading);
	ratio_list_deinit(&replay->shown_ratios);
	extra_ratios_deinit(&replay->ratios);
}

int cmd_replay(struct options *options, struct error *err)
{
	if (!ui_can_run()) {
		say("this is no terminal that can show the screen, so here is a plain table, as from 'samptop view'");
		return cmd_view(options, err);
	}
	AUTO_CLOSE int signal_fd = signals_open();
	AUTO(replay_deinit) struct replay replay = { .options = options, .signal_fd = signal_fd };

	if (!extra_ratios_init(&replay.ratios, options, err) ||
	    !reading_open(&replay.reading, options, result_argument(options), err))
		return err->kind;
	vec_each (ratio, registry_ratios(replay.ratios.registry))
		ratio_list_add(&replay.shown_ratios, ratio);
	struct ui_options ui_options = options_screen(options, signal_fd);
	struct ui_command command;

	ui_options.optional_ratios = &replay.shown_ratios;
	if (!accept_ratios(&replay, err) || !(replay.ui = ui_new(&ui_options, err)))
		return err->kind;
	show(&replay);
	do
		command = ui_run(replay.ui);
	while (obey(&replay, &command));
	saver_set_screen(replay.saver, NULL);
	ui_free(replay.ui);
	saver_recap(replay.saver);
	return 0;
}
