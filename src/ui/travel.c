/* Moving through time, and saving what is there. */
#include <sys/param.h>

#include "screen.h"

void travel_to_start(struct ui *ui)
{
	uint64_t whole_ns = span_length(window_extent(&ui->window));

	ui->window.following = true;
	ui->window.length_ns = ui->options.window_ns;
	if (!ui->window.length_ns)
		ui->window.length_ns = ui->options.live || whole_ns > REPLAY_WHOLE_NS
					       ? WINDOW_DEFAULT_NS
					       : MAX(whole_ns, 1);
	ui->playing = false;
	ui->stale = true;
}

void go_live(struct ui *ui, long unused)
{
	(void)unused;
	if (!ui->options.live)
		travel_to_start(ui);
	ui->window.following = true;
	ui->stale = true;
}

/* A window that is the whole of a result has nowhere to go, so it becomes a part. */
static bool make_movable(struct ui *ui)
{
	if (ui->options.live || !window_is_whole(&ui->window))
		return false;
	bool roomy = span_length(window_extent(&ui->window)) >= 2 * WINDOW_DEFAULT_NS;

	ui->window.length_ns = roomy ? WINDOW_DEFAULT_NS : NS_PER_S;
	return true;
}

void go_to_time(struct ui *ui, long time_ms)
{
	make_movable(ui);
	window_centre(&ui->window, (uint64_t)time_ms * NS_PER_MS);
	ui->stale = true;
}

void go_to_peak(struct ui *ui, long unused)
{
	(void)unused;
	make_movable(ui);
	go_to_time(ui, (long)(window_peak(&ui->window) / NS_PER_MS));
}

static void shift(struct ui *ui, int64_t step_ns)
{
	struct span before = window_span(&ui->window);

	ui->stale = true;
	if (make_movable(ui)) {
		window_centre(&ui->window, step_ns > 0 ? 0 : before.to_ns);
		return;
	}
	if (step_ns > 0 && ui->options.live && ui->window.following)
		return;
	window_shift(&ui->window, step_ns);
	if (ui->options.live && step_ns > 0 &&
	    window_span(&ui->window).to_ns == window_extent(&ui->window).to_ns)
		ui->window.following = true;
	else if (span_equal(before, window_span(&ui->window)))
		screen_say(ui, UI_NEWS, "This is the %s of %s.", step_ns < 0 ? "start" : "end",
			   ui->options.live ? "history" : "the result");
}

void step_window(struct ui *ui, long direction)
{
	shift(ui, direction * (int64_t)ui->window.length_ns);
}

void step_second(struct ui *ui, long direction)
{
	shift(ui, direction * (int64_t)NS_PER_S);
}

void resize_window(struct ui *ui, long direction)
{
	uint64_t whole_ns = span_length(window_extent(&ui->window));
	/* Live, the window may be ahead of a young history, but not without end. */
	uint64_t longest_ns = MAX(whole_ns, ui->options.live ? 600 * NS_PER_S : 1);

	window_resize(&ui->window, (int)direction);
	ui->window.length_ns = MIN(ui->window.length_ns, longest_ns);
	ui->stale = true;
}

void travel_play(struct ui *ui)
{
	shift(ui, NS_PER_S);
	ui->played_ns = clock_ns(CLOCK_MONOTONIC);
	ui->playing = window_span(&ui->window).to_ns < window_extent(&ui->window).to_ns;
}

void toggle_pause(struct ui *ui, long unused)
{
	(void)unused;
	if (ui->options.live && ui->window.following) {
		window_hold(&ui->window);
	} else if (ui->options.live) {
		go_live(ui, 0);
	} else if ((ui->playing = !ui->playing)) {
		ui->played_ns = clock_ns(CLOCK_MONOTONIC);
		if (window_span(&ui->window).to_ns == window_extent(&ui->window).to_ns)
			go_to_time(ui, 0);
	}
}

void save_span(struct ui *ui, long all)
{
	screen_ask(ui, (struct ui_command){ UI_SAVE,
					    .span = all ? SPAN_ALL : window_span(&ui->window) });
}

void step_result(struct ui *ui, long step)
{
	screen_ask(ui, (struct ui_command){ UI_STEP_RESULT, .step = (int)step });
}
