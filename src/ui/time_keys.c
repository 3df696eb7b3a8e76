#include "time_keys.h"

#include "prompt.h"
#include "time_text.h"

/* A result up to this long opens whole. */
#define REPLAY_WHOLE_NS (121 * NS_PER_S)

void open_first_window(struct screen *screen)
{
	struct window *window = &screen->window;
	uint64_t whole_ns = span_length(window_extent(window));

	window->following = screen->options.live;
	window_to_end(window);
	window->length_ns = screen->options.window_ns;
	if (!window->length_ns)
		window->length_ns = screen->options.live || whole_ns > REPLAY_WHOLE_NS
					    ? WINDOW_DEFAULT_NS
					    : MAX(whole_ns, 1);
	if (screen->options.from_start)
		window_centre(window, 0);
	screen->playing = false;
}

void go_live(struct screen *screen, long unused)
{
	(void)unused;
	if (screen->options.live)
		screen->window.following = true;
	else
		open_first_window(screen);
	screen_outdate(screen, CHANGED_TIME);
}

void seek_plan(struct screen *screen, plan_test *test, const char *name)
{
	const struct plan *plan = window_plan(&screen->window);

	if (plan && test(plan, name))
		return;
	window_seek(&screen->window, test, name, REPLAY_WHOLE_NS);
	screen_outdate(screen, CHANGED_TIME);
}

/* A window that is the whole of a result has nowhere to go, so it becomes a part. */
static bool make_movable(struct screen *screen)
{
	if (screen->options.live || !window_is_whole(&screen->window))
		return false;
	bool roomy = span_length(window_extent(&screen->window)) >= 2 * WINDOW_DEFAULT_NS;

	screen->window.length_ns = roomy ? WINDOW_DEFAULT_NS : NS_PER_S;
	return true;
}

void go_to_time(struct screen *screen, long time_ms)
{
	make_movable(screen);
	window_centre(&screen->window, (uint64_t)time_ms * NS_PER_MS);
	screen_outdate(screen, CHANGED_TIME);
}

void go_to_peak(struct screen *screen, long unused)
{
	(void)unused;
	make_movable(screen);
	go_to_time(screen, (long)(window_peak(&screen->window) / NS_PER_MS));
}

static void shift(struct screen *screen, int64_t step_ns)
{
	struct span before = window_span(&screen->window);

	screen_outdate(screen, CHANGED_TIME);
	if (make_movable(screen)) {
		window_centre(&screen->window, step_ns > 0 ? 0 : before.to_ns);
		return;
	}
	window_shift(&screen->window, step_ns);
	struct span passed = span_around(before, window_span(&screen->window));
	char length[TIME_TEXT_SIZE];

	if (span_length(passed) > screen->window.length_ns + (uint64_t)llabs(step_ns) + NS_PER_S)
		screen_tell(
			screen, UI_NEWS, "Skipped a gap of %s.",
			duration_text(length, span_length(passed) -
						      window_recorded_ns(&screen->window, passed)));
	if (screen->options.live && step_ns > 0 &&
	    window_span(&screen->window).to_ns == window_extent(&screen->window).to_ns)
		screen->window.following = true;
	else if (span_equal(before, window_span(&screen->window)))
		screen_tell(screen, UI_NEWS, "This is the %s of %s.", step_ns < 0 ? "start" : "end",
			    screen->options.live ? "history" : "the result");
}

void step_window(struct screen *screen, long direction)
{
	shift(screen, direction * (int64_t)screen->window.length_ns);
}

void step_second(struct screen *screen, long direction)
{
	shift(screen, direction * (int64_t)NS_PER_S);
}

void resize_window(struct screen *screen, long direction)
{
	uint64_t whole_ns = span_length(window_extent(&screen->window));
	/* Live, the window may be ahead of a young history, but not without end. */
	uint64_t longest_ns = MAX(whole_ns, screen->options.live ? 600 * NS_PER_S : 1);

	window_resize(&screen->window, (int)direction);
	screen->window.length_ns = MIN(screen->window.length_ns, longest_ns);
	screen_outdate(screen, CHANGED_TIME);
}

void toggle_pause(struct screen *screen, long unused)
{
	(void)unused;
	if (screen->options.live && screen->window.following) {
		screen->window.following = false;
	} else if (screen->options.live) {
		go_live(screen, 0);
	} else if ((screen->playing = !screen->playing)) {
		if (window_span(&screen->window).to_ns == window_extent(&screen->window).to_ns)
			go_to_time(screen, 0);
	}
}

static char *time_hint(const struct screen *screen)
{
	return str_format(
		"-20s or -1m30s before %s, +90s after the start, or 14:02:31 on the clock",
		screen->options.live ? "now" : "the end");
}

static void submit_time(struct screen *screen)
{
	AUTO_FREE char *text = str_dup(prompt_text(screen));
	struct error err;
	uint64_t time_ns;

	if (!window_parse_time(&screen->window, screen->timeline->run.start_unix_ns,
			       text_trim(text), &time_ns, &err)) {
		screen_tell(screen, UI_PROBLEM, "%s", err.text);
		return;
	}
	go_to_time(screen, (long)(time_ns / NS_PER_MS));
	prompt_close(screen);
}

void prompt_for_time(struct screen *screen, long unused)
{
	static const struct prompt_kind kind = { "Go to", "Enter:Go Esc:Cancel", submit_time,
						 time_hint };

	(void)unused;
	prompt_open(screen, &kind, "");
}

void save_span(struct screen *screen, long all)
{
	screen_ask(screen,
		   (struct ui_command){ UI_SAVE, .span = all ? SPAN_ALL : screen_span(screen) },
		   NULL);
}

bool is_result_open(const struct screen *screen)
{
	return !command_queue_find(&screen->commands, UI_STEP_RESULT);
}

bool can_step_result(const struct screen *screen)
{
	return !screen->baseline || worker_job_is_done(&screen->baseline->job);
}

/* A short result fills the window. Of a long one it shows the start. */
static void go_to_result(struct screen *screen, struct ui_command *command)
{
	struct window *window = &screen->window;
	uint64_t length_ns = span_length(command->found);

	if (!length_ns)
		return;
	if (length_ns <= REPLAY_WHOLE_NS || length_ns < window->length_ns)
		window->length_ns = length_ns;
	window->end_ns = command->found.from_ns + window->length_ns;
	screen_outdate(screen, CHANGED_TIME);
}

void step_result(struct screen *screen, long step)
{
	screen_ask(screen,
		   (struct ui_command){ UI_STEP_RESULT, .span = window_span(&screen->window),
					.step = (int)step },
		   go_to_result);
}
