#include "view_keys.h"

#include <string.h>

#include "prompt.h"
#include "table_pane.h"
#include "time_text.h"

/* The table takes the place of the pane, and keeps its samples and filter. */
void show_view(struct screen *screen, long key)
{
	screen_leave_stacks(screen);
	screen_outdate(screen, CHANGED_ROWS);
	struct pane *old = screen_pane(screen);
	struct pane *pane = pane_new(&table_pane_ops, view_for_key((int)key));

	strlist_extend(&pane->where, &old->where);
	pane->label = TAKE(old->label);
	pane->search = TAKE(old->search);
	screen->stack.items[screen->stack.count - 1] = pane;
	pane_free(old);
}

void go_back(struct screen *screen, long unused)
{
	struct pane *pane = screen_pane(screen);

	(void)unused;
	if (screen->overlay) {
		screen_set_overlay(screen, NULL);
	} else if (pane->search) {
		free(TAKE(pane->search));
		screen_outdate(screen, CHANGED_ROWS);
	} else if (!(pane->ops->back && pane->ops->back(screen)) && screen->stack.count > 1) {
		screen_pop(screen);
	}
}

static void apply_search(struct screen *screen)
{
	struct pane *pane = screen_pane(screen);

	free(pane->search);
	pane->search = *prompt_text(screen) ? text_safe(prompt_text(screen)) : NULL;
	if (pane->ops->kind == IN_TABLE)
		pane->cursor = (struct list_cursor){ 0 };
	screen_outdate(screen, CHANGED_ROWS);
}

void prompt_for_search(struct screen *screen, long unused)
{
	static const char keys[] = "Enter:Keep Esc:Clear";
	static const struct prompt_kind filter = { "Filter", keys, prompt_close, NULL,
						   apply_search };
	static const struct prompt_kind find = { "Highlight", keys, prompt_close, NULL,
						 apply_search };
	const struct pane *pane = screen_pane(screen);

	(void)unused;
	prompt_open(screen, pane->ops->kind == IN_TABLE ? &filter : &find,
		    pane->search ? pane->search : "");
}

void toggle_interpreter(struct screen *screen, long unused)
{
	bool shows = screen->options.interpreter == INTERPRETER_CALLER;

	(void)unused;
	screen->options.interpreter = shows ? INTERPRETER_SHOW : INTERPRETER_CALLER;
	screen_tell(screen, UI_NEWS, "%s",
		    shows ? "The functions of Python and the JVM themselves have rows of their own."
			  : "The time of Python and the JVM themselves goes to your functions.");
	screen_outdate(screen, CHANGED_ROWS);
}

/* A view without functions has nothing to split, so it gives way to one that has. */
void toggle_inlined(struct screen *screen, long unused)
{
	(void)unused;
	if (screen_pane(screen)->view->keys & BY_FUNCTION) {
		screen->options.keys ^= BY_INLINED;
	} else {
		screen->options.keys |= BY_INLINED;
		show_view(screen, 'f');
	}
	screen_pane(screen)->cursor = (struct list_cursor){ 0 };
	screen_tell(screen, UI_NEWS,
		    screen->options.keys & BY_INLINED
			    ? "Rows are split by inlined function, in code that was built with -g."
			    : "Inlined code counts for the function that it was inlined into.");
	screen_outdate(screen, CHANGED_ROWS);
}

static void set_baseline(struct screen *screen)
{
	char time[TIME_TEXT_SIZE];
	struct span span = screen_span(screen);
	bool whole = screen->title && window_is_whole(&screen->window);

	clock_text(time, screen->timeline->run.start_unix_ns, span.to_ns);
	screen->baseline =
		baseline_new(screen->timeline, span, whole ? screen->title : time, whole);
	screen->baseline->recorded_ns = window_recorded_ns(&screen->window, span);
	worker_start(screen->worker, &screen->baseline->job);
	screen->rates_toggled = false;
	screen_tell(screen, UI_NEWS,
		    screen->options.live
			    ? "This window is the baseline, Old. ? marks a change that is "
			      "inside the noise. Press b again to stop comparing."
			    : "This window is the baseline, Old. Move in time with [ ], or to "
			      "another result with { }. Press b again to stop comparing.");
}

void toggle_baseline(struct screen *screen, long unused)
{
	(void)unused;
	if (screen->baseline)
		worker_discard(screen->worker, TAKE(screen->baseline));
	else
		set_baseline(screen);
	sorting_set(&screen->sorting, NULL, screen->sorting.event, screen->sorting.ratio);
	screen_pane(screen)->cursor = (struct list_cursor){ 0 };
	free(TAKE(screen->colour_ratio));
	screen->colour_by_change = true;
	screen_outdate(screen, CHANGED_ROWS);
}

void toggle_rates(struct screen *screen, long unused)
{
	(void)unused;
	if (!screen_lengths_differ(screen)) {
		screen_tell(screen, UI_NEWS,
			    "B applies to a baseline (b) and a window of different lengths.");
		return;
	}
	screen->rates_toggled = !screen->rates_toggled;
	screen_outdate(screen, CHANGED_ROWS);
}
