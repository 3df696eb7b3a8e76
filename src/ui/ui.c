/* The screen's loop: reads keys, keeps the view loaded, draws and sleeps. */
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "event_keys.h"
#include "findings_loader.h"
#include "footer.h"
#include "header.h"
#include "loader.h"
#include "need_stacks.h"
#include "pane_draw.h"
#include "prompt.h"
#include "table_pane.h"
#include "time_keys.h"
#include "typeahead.h"

/* So many keys are read in a row, before anything else gets a turn. */
enum { KEY_BATCH = 256 };

struct ui {
	struct screen screen;
	struct terminal *terminal;
	struct loader loader;
	struct typeahead typeahead;
	int wake_fd;
	bool has_input, asked_for_groups;
	/* Since when the drawing has been out of date, or 0. */
	uint64_t dirty_ns;
};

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
	struct screen *screen = &ui->screen;
	struct pane *root = pane_new(&table_pane_ops, view_for_keys(options->keys));

	*ui = (struct ui){ { *options, worker_new("samptop-query", wake_fd), messages_new() },
			   terminal,
			   .wake_fd = wake_fd };
	command_queue_init(&screen->commands, wake_fd);
	wake_fd = -1;
	screen->collecting.chose_events = options->chose_events;
	screen->findings.owners = code_owners_new();
	canvas_init(&screen->canvas);
	if (options->where)
		strlist_extend(&root->where, options->where);
	vec_push(&screen->stack, root);
	return ui;
}

void ui_close(struct ui *ui)
{
	terminal_close(TAKE(ui->terminal));
}

void ui_free(struct ui *ui)
{
	struct screen *screen = &ui->screen;

	loader_clear(&ui->loader, screen);
	worker_discard(screen->worker, screen->baseline);
	worker_free(screen->worker);
	code_owners_free(screen->findings.owners);
	command_queue_deinit(&screen->commands);
	close(ui->wake_fd);
	prompt_close(screen);
	vec_each (pane, &screen->stack)
		pane_free(*pane);
	vec_deinit(&screen->stack);
	messages_free(screen->messages);
	free(screen->title);
	window_deinit(&screen->window);
	strlist_deinit(&screen->collecting.groups);
	catalog_deinit(&screen->collecting.catalog);
	free(screen->collecting.group);
	sorting_deinit(&screen->sorting);
	free(screen->colour_ratio);
	vec_deinit(&screen->click_areas);
	vec_deinit(&ui->typeahead.keys);
	free(ui);
}

void ui_set_timeline(struct ui *ui, struct timeline *timeline, const char *title)
{
	struct screen *screen = &ui->screen;

	loader_clear(&ui->loader, screen);
	worker_wait(screen->worker);
	screen->timeline = timeline;
	free(screen->title);
	screen->title = title ? text_safe(title) : NULL;
	window_deinit(&screen->window);
	window_update(&screen->window, timeline);
	open_first_window(screen);
	if (!screen->options.live)
		find_result_events(screen);
}

void ui_set_ended(struct ui *ui)
{
	ui->screen.ended = ui->screen.dirty = true;
}

void ui_notify(struct ui *ui)
{
	eventfd_write(ui->wake_fd, 1);
}

void ui_tell(struct ui *ui, enum ui_tone tone, const char *text)
{
	messages_set(ui->screen.messages, tone, text);
	ui_notify(ui);
}

static void read_keys(struct ui *ui)
{
	struct key_event event;

	for (int i = 0; ui->has_input && i < KEY_BATCH; i++) {
		/* Reading Esc takes a while, which the user has then waited already. */
		uint64_t time_ns = clock_ns(CLOCK_MONOTONIC);

		ui->has_input = terminal_read(&event);
		if (!ui->has_input)
			break;
		typeahead_add(&ui->typeahead, event, time_ns);
		findings_loader_give_way(&ui->screen);
		ui->screen.dirty |= event.key != KEY_CLICK;
		ui->dirty_ns = ui->dirty_ns ? ui->dirty_ns : time_ns;
	}
}

/* Whether what the user has asked for is with the caller, and nothing on the screen shows it yet.
 */
static bool lacks_answer(const struct screen *screen)
{
	return screen->commands.awaited || !is_result_open(screen);
}

static void draw_loading(struct ui *ui, int y)
{
	struct screen *screen = &ui->screen;
	struct row_writer out = writer_at(&screen->canvas, y);
	bool keys_wait =
		ui->typeahead.keys.count && (ui->loader.busy || screen->commands.sent.count);

	if (!keys_wait && !lacks_answer(screen) && (screen->overlay || screen_load(screen)))
		return;
	writer_text(&out, ATTR_HELD, " loading... ");
	if (keys_wait)
		typeahead_draw(&ui->typeahead, &out);
	writer_fill(&out, ATTR_PLAIN, " ");
}

static void draw(struct ui *ui)
{
	struct screen *screen = &ui->screen;

	canvas_begin();
	screen->click_areas.count = 0;
	int top = header_draw(screen), height = footer_draw(screen, top) - top;

	screen->page_rows = MAX(height - 2, 1);
	if (screen->overlay || screen_grid(screen))
		screen_front(screen)->ops->draw(screen, top, height);
	else if (screen_load(screen))
		draw_emptiness(screen, top, height);
	draw_loading(ui, top);
	canvas_end();
	screen->dirty = false;
	ui->dirty_ns = 0;
}

/* Draws unless a job is running that may yet be quick, and returns when to try again. */
static uint64_t draw_if_due(struct ui *ui, bool at_once)
{
	struct screen *screen = &ui->screen;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	screen->dirty |= messages_update(screen->messages);
	if (!screen->dirty) {
		ui->dirty_ns = 0;
		return NEVER;
	}
	ui->dirty_ns = ui->dirty_ns ? ui->dirty_ns : now_ns;
	if ((ui->loader.busy || lacks_answer(screen)) && !at_once &&
	    now_ns < ui->dirty_ns + GRACE_NS)
		return ui->dirty_ns + GRACE_NS;
	draw(ui);
	return NEVER;
}

static void sleep_until(struct ui *ui, uint64_t wake_ns)
{
	struct screen *screen = &ui->screen;
	struct pollfd fds[] = { { ui->wake_fd, POLLIN }, { screen->options.attend_fd, POLLIN } };
	uint64_t left_ns = wake_ns - MIN(wake_ns, clock_ns(CLOCK_MONOTONIC));
	int timeout_ms = wake_ns == NEVER ? -1 : (int)MIN(howmany(left_ns, NS_PER_MS), INT_MAX);
	enum terminal_event event = terminal_wait(ui->terminal, fds, ARRAY_SIZE(fds), timeout_ms);

	if (fds[0].revents)
		eventfd_read(ui->wake_fd, &(eventfd_t){ 0 });
	if (event == TERMINAL_GONE || fds[1].revents)
		screen_ask(screen,
			   (struct ui_command){ event == TERMINAL_GONE ? UI_QUIT : UI_ATTEND },
			   NULL);
	ui->has_input |= event == TERMINAL_KEYS;
	screen->dirty |= event == TERMINAL_CHANGED;
	canvas_measure(&screen->canvas);
}

static void take_turn(struct ui *ui)
{
	struct screen *screen = &ui->screen;
	struct typeahead *typeahead = &ui->typeahead;

	screen->dirty |= command_queue_finish(&screen->commands, screen, screen->messages);
	read_keys(ui);
	bool has_click = typeahead_run(typeahead, screen);
	size_t waiting = typeahead->keys.count;

	loader_update(&ui->loader, screen);
	/* What has just arrived may be what they wait for. */
	if (waiting) {
		has_click = typeahead_run(typeahead, screen);
		if (typeahead->keys.count < waiting) {
			sleep_until(ui, 0);
			return;
		}
	}
	adapt_unwinding(screen);
	uint64_t wake_ns = draw_if_due(ui, has_click);

	if (screen->options.live && !ui->asked_for_groups && !screen->dirty &&
	    screen_grid(screen)) {
		ui->asked_for_groups = true;
		ask_for_groups(screen);
	}
	wake_ns = MIN(MIN(wake_ns, ui->loader.wake_ns),
		      typeahead->wake_ns ? typeahead->wake_ns : NEVER);
	sleep_until(ui, has_click || ui->has_input || screen->commands.unsent.count ? 0 : wake_ns);
}

struct ui_command *ui_run(struct ui *ui)
{
	while (!ui->screen.commands.unsent.count)
		take_turn(ui);
	return command_queue_send(&ui->screen.commands);
}

void ui_answer_later(struct ui *ui, struct ui_slow_job job, void *context)
{
	command_queue_defer(&ui->screen.commands, job, context);
}
