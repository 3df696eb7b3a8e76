/* The screen's loop: when to read keys, query, draw and sleep. */
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "screen.h"

#define NEVER UINT64_MAX
/* The first intervals of a run are short. The first with rows is shown at once, as is this much. */
#define YOUTH_NS (900 * NS_PER_MS)
/* An interval that comes this much before a refresh is due is not made to wait. */
#define SLACK_NS (100 * NS_PER_MS)
/* Rows hold still for this long after the cursor has moved. */
#define HOLD_NS (1500 * NS_PER_MS)
/* Work that can wait starts this long after a key, and is drawn at least this often. */
#define CALM_NS (60 * NS_PER_MS)
#define CHORES_NS (20 * NS_PER_MS)
#define SLOW_NS (25 * NS_PER_MS)
#define NEWS_NS (15 * NS_PER_S)
/* Refreshes slow down so that queries take at most one part in this many of a CPU. */
enum { QUERY_SHARE = 30 };

static uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

bool ui_can_run(void)
{
	return terminal_is_usable();
}

struct ui *ui_new(const struct ui_options *options, struct error *err)
{
	AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0) {
		error_set(err, "cannot start the screen: %s", strerror(errno));
		return NULL;
	}
	struct terminal *terminal = terminal_open(err);

	if (!terminal)
		return NULL;
	struct ui *ui = mem_new(1, sizeof *ui);
	struct place root = { &table_pane, view_for_keys(options->keys) };

	ui->options = *options;
	if (!options->refresh_ns)
		ui->options.refresh_ns = NS_PER_S;
	ui->terminal = terminal;
	ui->wake_fd = wake_fd;
	wake_fd = -1;
	ui->last_command.action = UI_ATTEND;
	pthread_mutex_init(&ui->messages.lock, NULL);
	canvas_init(&ui->canvas);
	if (options->where)
		strlist_extend(&root.where, options->where);
	vec_push(&ui->trail, root);
	return ui;
}

static void command_deinit(struct ui_command *command)
{
	free((char *)command->text);
	names_unref(command->names);
	*command = (struct ui_command){ UI_ATTEND };
}

void ui_free(struct ui *ui)
{
	if (!ui)
		return;
	terminal_close(ui->terminal);
	close(ui->wake_fd);
	place_reset(ui);
	vec_each (place, &ui->trail)
		place_deinit(place);
	vec_deinit(&ui->trail);
	vec_each (command, &ui->commands)
		command_deinit(command);
	vec_deinit(&ui->commands);
	command_deinit(&ui->last_command);
	pthread_mutex_destroy(&ui->messages.lock);
	free(ui->messages.text);
	free(ui->messages.progress);
	free(ui->title);
	window_deinit(&ui->window);
	strlist_deinit(&ui->groups);
	free(ui->wanted_group);
	sorting_deinit(&ui->sorting);
	baseline_free(ui->baseline);
	free(ui->baseline_title);
	strbuf_deinit(&ui->prompt.text);
	flame_deinit(&ui->flame);
	strlist_deinit(&ui->page.paragraphs);
	picker_deinit(&ui->picker);
	vec_deinit(&ui->hotspots);
	free(ui);
}

void ui_set_timeline(struct ui *ui, struct timeline *timeline, const char *title)
{
	ui->timeline = timeline;
	free(ui->title);
	ui->title = title ? text_safe(title) : NULL;
	window_deinit(&ui->window);
	window_update(&ui->window, timeline);
	travel_to_start(ui);
	if (!ui->options.live) {
		find_result_groups(ui);
		picker_deinit(&ui->picker);
	}
	place_reset(ui);
}

void ui_set_groups(struct ui *ui, const struct strlist *names)
{
	strlist_deinit(&ui->groups);
	for (size_t i = 0; i < names->count; i++) {
		AUTO_FREE char *name = text_safe(names->items[i]);

		strlist_add(&ui->groups, name);
	}
	ui->dirty = true;
}

void ui_set_ended(struct ui *ui)
{
	ui->ended = ui->dirty = true;
}

void ui_notify(struct ui *ui)
{
	atomic_store(&ui->notified, true);
	eventfd_write(ui->wake_fd, 1);
}

void ui_tell(struct ui *ui, enum ui_tone tone, const char *text)
{
	struct messages *messages = &ui->messages;
	char **slot = tone == UI_PROGRESS ? &messages->progress : &messages->text;

	pthread_mutex_lock(&messages->lock);
	free(*slot);
	*slot = text ? text_safe_lines(text) : NULL;
	if (tone != UI_PROGRESS) {
		messages->tone = tone;
		messages->told_ns = now_ns();
	}
	messages->changed = true;
	pthread_mutex_unlock(&messages->lock);
	eventfd_write(ui->wake_fd, 1);
}

void screen_say(struct ui *ui, enum ui_tone tone, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);

	va_end(args);
	ui_tell(ui, tone, text);
}

void screen_hush(struct ui *ui)
{
	pthread_mutex_lock(&ui->messages.lock);
	free(TAKE(ui->messages.text));
	pthread_mutex_unlock(&ui->messages.lock);
}

void screen_ask(struct ui *ui, struct ui_command command)
{
	command.text = str_dup(command.text);
	vec_push(&ui->commands, command);
}

/* A problem stays until the next key; news also goes by itself. */
static void check_messages(struct ui *ui)
{
	struct messages *messages = &ui->messages;

	pthread_mutex_lock(&messages->lock);
	if (messages->text && messages->tone == UI_NEWS && now_ns() > messages->told_ns + NEWS_NS) {
		free(TAKE(messages->text));
		messages->changed = true;
	}
	ui->dirty |= messages->changed;
	messages->changed = false;
	pthread_mutex_unlock(&messages->lock);
}

void ui_command_failed(struct ui *ui, const char *why)
{
	ui->command_failed = true;
	ui_tell(ui, UI_PROBLEM, why);
}

static void settle_command(struct ui *ui)
{
	bool failed = ui->command_failed;

	ui->command_failed = false;
	if (failed && ui->last_command.action == UI_SET_GROUP)
		free(TAKE(ui->wanted_group));
	if (failed && ui->last_command.action == UI_COLLECT_STACKS)
		ui->wanted_stacks = STACKS_NONE;
	if (!failed &&
	    (ui->last_command.action == UI_SET_EVENTS || ui->last_command.action == UI_ADD_RATIO))
		prompt_succeeded(ui, &ui->last_command);
	command_deinit(&ui->last_command);
}

static struct ui_command next_command(struct ui *ui)
{
	ui->last_command = ui->commands.items[0];
	memmove(ui->commands.items, ui->commands.items + 1,
		--ui->commands.count * sizeof *ui->commands.items);
	return ui->last_command;
}

/* Keys that were typed ahead of slow queries must not hold up a signal. */
static bool must_attend(const struct ui *ui)
{
	return poll(&(struct pollfd){ ui->options.attend_fd, POLLIN }, 1, 0) > 0;
}

/* Stops at a command, whose outcome the next key may depend on. */
static void read_keys(struct ui *ui)
{
	struct input input;

	while (ui->keys_waiting && !ui->commands.count && !must_attend(ui) &&
	       (ui->keys_waiting = terminal_read(&input))) {
		ui->key_ns = now_ns();
		keys_handle(ui, input);
		ui->dirty = true;
	}
}

/* Nearly all of a young table changes, so it is drawn again only once it is much surer. */
static bool is_young(const struct ui *ui)
{
	return window_extent(&ui->window).to_ns < YOUTH_NS &&
	       (!grid_row_count(&ui->grid) || ui->news_ns >= YOUTH_NS);
}

/* When the intervals that have come in may be shown. */
static uint64_t refresh_time(const struct ui *ui, bool just_notified)
{
	uint64_t period_ns = MAX(ui->options.refresh_ns, QUERY_SHARE * current_place(ui)->cost_ns);
	uint64_t slack_ns = MIN(SLACK_NS, period_ns / 4);
	uint64_t due_ns = ui->refreshed_ns + period_ns + (just_notified ? -slack_ns : slack_ns);

	if (!ui->has_news)
		return NEVER;
	if (is_young(ui))
		due_ns = 0;
	return ui->window.following ? MAX(due_ns, ui->cursor_ns + HOLD_NS) : due_ns;
}

static void take_news(struct ui *ui)
{
	bool notified = atomic_exchange(&ui->notified, false);
	struct span shown = window_span(&ui->window);

	if (notified) {
		ui->news_ns = ui->timeline->ops->extent(ui->timeline).to_ns;
		ui->has_news = ui->news_ns > window_extent(&ui->window).to_ns;
		/* New lines matter at once, unless the next refresh will bring them anyway. */
		if (!ui->has_news || !ui->window.following) {
			ui->stale |= ui->lines_pending;
			ui->hottest.fresh &= !ui->hottest.lines_pending;
		}
	}
	if (now_ns() >= refresh_time(ui, notified)) {
		window_update(&ui->window, ui->timeline);
		ui->stale |= !span_equal(shown, window_span(&ui->window));
		ui->refreshed_ns = now_ns();
		ui->has_news = false;
		ui->dirty = true;
	}
	if (ui->playing && now_ns() >= ui->played_ns + NS_PER_S)
		travel_play(ui);
}

static bool trend_is_due(const struct ui *ui)
{
	return ui->trend_shown && ui->grid.event && !trend_is_loaded(&ui->trend);
}

static uint64_t chores_time(const struct ui *ui)
{
	return hottest_is_due(ui) || trend_is_due(ui) ? ui->key_ns + CALM_NS : NEVER;
}

/* The queries behind the detail line and the trends, which no key has to wait for. */
static void do_chores(struct ui *ui, uint64_t until_ns)
{
	for (uint64_t now; (now = now_ns()) >= chores_time(ui) && now < until_ns;
	     ui->dirty = true) {
		struct query query = place_query(ui);

		if (hottest_is_due(ui))
			hottest_load(ui);
		else
			trend_load_step(&ui->trend, ui->timeline, &query, ui->grid.event->name);
	}
}

static void draw(struct ui *ui)
{
	canvas_begin(&ui->canvas);
	ui->hotspots.count = 0;
	ui->trend_shown = false;
	int top = header_draw(ui), height = footer_draw(ui, top) - top;

	ui->page_rows = MAX(height - 2, 1);
	active_pane(ui)->draw(ui, top, height);
	canvas_end();
	ui->dirty = false;
}

/* Shows that a key was heard, before a query that will be felt. */
static void acknowledge(struct ui *ui)
{
	struct pen pen = pen_at(&ui->canvas, ui->canvas.height - 1);

	pen_text(&pen, INK_HELD, " Working... ");
	pen_fill(&pen, INK_PLAIN, " ");
	canvas_end();
}

static int timeout_ms(const struct ui *ui)
{
	uint64_t now = now_ns(), wake_ns = MIN(refresh_time(ui, false), chores_time(ui));

	if (ui->playing)
		wake_ns = MIN(wake_ns, ui->played_ns + NS_PER_S);
	if (wake_ns == NEVER && !ui->keys_waiting)
		return -1;
	if (wake_ns <= now || ui->keys_waiting)
		return 0;
	return (int)MIN((wake_ns - now) / NS_PER_MS + 1, INT_MAX);
}

static void wait_for_news(struct ui *ui)
{
	struct pollfd fds[] = { { ui->wake_fd, POLLIN }, { ui->options.attend_fd, POLLIN } };
	enum terminal_news news = terminal_wait(ui->terminal, fds, ARRAY_SIZE(fds), timeout_ms(ui));

	if (fds[0].revents)
		eventfd_read(ui->wake_fd, &(eventfd_t){ 0 });
	if (news == TERMINAL_GONE || fds[1].revents)
		screen_ask(ui, (struct ui_command){ news == TERMINAL_GONE ? UI_QUIT : UI_ATTEND });
	ui->keys_waiting |= news == TERMINAL_KEYS;
	ui->dirty |= news == TERMINAL_CHANGED;
}

struct ui_command ui_run(struct ui *ui)
{
	settle_command(ui);
	while (!ui->commands.count) {
		uint64_t start_ns = now_ns();

		read_keys(ui);
		if (must_attend(ui)) {
			screen_ask(ui, (struct ui_command){ UI_ATTEND });
			break;
		}
		take_news(ui);
		if (ui->stale && ui->key_ns >= start_ns && current_place(ui)->cost_ns > SLOW_NS)
			acknowledge(ui);
		place_freshen(ui);
		do_chores(ui, start_ns + CHORES_NS);
		check_messages(ui);
		if (ui->dirty)
			draw(ui);
		if (ui->options.live && !ui->groups_asked && place_summary(ui)) {
			ui->groups_asked = true;
			screen_ask(ui, (struct ui_command){ UI_NEED_GROUPS });
		}
		if (!ui->commands.count)
			wait_for_news(ui);
	}
	return next_command(ui);
}
