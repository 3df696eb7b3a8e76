#include "bindings.h"

#include <ctype.h>
#include <curses.h>
#include <string.h>

#include "assembly_pane.h"
#include "calls_pane.h"
#include "column_pane.h"
#include "event_keys.h"
#include "findings_pane.h"
#include "flame_pane.h"
#include "kernel_keys.h"
#include "need_stacks.h"
#include "page_pane.h"
#include "picker_pane.h"
#include "prompt.h"
#include "samptop/present/flame_layout.h"
#include "samptop/present/widths.h"
#include "sort_keys.h"
#include "source_pane.h"
#include "table_pane.h"
#include "time_keys.h"
#include "tree_pane.h"
#include "view_keys.h"
#include "wait_keys.h"

enum { MAX_STROKES = 8, WHEEL_ROWS = 3, CONTROL_L = 0x0c };
enum { URGED_RANK = 3, MIDDLING_RANK = 7 };
enum { EVERYWHERE = IN_VIEWS | IN_PAGE | IN_FINDINGS, LISTS = EVERYWHERE | IN_PICKER };

/* Without panes it is a heading. A key goes to the first of its bindings that applies. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that reads best below
struct binding {
	const char *keys, *help;
	unsigned panes;
	struct key_stroke {
		int key;
		long argument;
	} strokes[MAX_STROKES];
	/* As the key bar shows it, or NULL; and its rank there, if room is short. */
	const char *bar;
	int rank;
	enum { ALWAYS, LIVE, REPLAY } mode;
	/* With both, `act` is for overlays. */
	action *act;
	grid_action *on_grid;
	/* What else the key waits for, or NULL. */
	bool (*is_ready)(const struct screen *screen);
	unsigned traits;
};

static action show_help;

static void scroll_by_rows(struct screen *screen, long rows)
{
	screen_front(screen)->ops->step(screen, rows);
}

static void scroll_by_pages(struct screen *screen, long pages)
{
	scroll_by_rows(screen, pages * screen->page_rows);
}

static void move_by_rows(struct screen *screen, const struct grid *grid, long rows)
{
	(void)grid;
	scroll_by_rows(screen, rows);
	screen->moved_ns = clock_ns(CLOCK_MONOTONIC);
}

static void move_by_pages(struct screen *screen, const struct grid *grid, long pages)
{
	move_by_rows(screen, grid, pages * screen->page_rows);
}

static void open_row(struct screen *screen, const struct grid *grid, long unused)
{
	(void)grid;
	(void)unused;
	screen_pane(screen)->ops->open(screen);
}

static void toggle_mouse(struct screen *screen, long unused)
{
	(void)unused;
	screen->mouse_off = !screen->mouse_off;
	terminal_take_mouse(!screen->mouse_off);
	screen_tell(screen, UI_NEWS,
		    screen->mouse_off ? "The mouse selects text."
				      : "The mouse sorts and selects rows.");
}

static void repaint(struct screen *screen, long unused)
{
	(void)screen;
	(void)unused;
	canvas_repaint_all();
}

static void quit(struct screen *screen, long unused)
{
	(void)unused;
	screen_ask(screen, (struct ui_command){ UI_QUIT }, NULL);
}

/* clang-format off */
static const struct binding bindings[] = {
	{ .help = "Rows" },
	{ "!", "The findings: why it is slow, and what to try; Enter on one shows its evidence",
	  IN_VIEWS, { { '!' } }, "!Why", 2, .act = show_findings, .traits = OPENS },
	{ NULL, NULL, IN_FINDINGS, { { '!' } }, .act = go_back },
	{ NULL, NULL, IN_FINDINGS, { { '\n' } }, "Enter:Evidence", 2,
	  .act = show_evidence, .is_ready = can_show_evidence },
	{ "o r p t", "Overview, programs, processes, threads",
	  IN_VIEWS, { { 'o', 'o' }, { 'r', 'r' }, { 'p', 'p' }, { 't', 't' } },
	  .act = show_view, .traits = URGENT },
	{ "m f l c C", "Modules, functions, lines, CPUs, cgroups",
	  IN_VIEWS, { { 'm', 'm' }, { 'f', 'f' }, { 'l', 'l' }, { 'c', 'c' }, { 'C', 'C' } },
	  .act = show_view, .traits = URGENT },
	{ "Up Down k j", "Move; the mouse and its wheel do too",
	  LISTS, { { KEY_UP, -1 }, { KEY_DOWN, 1 }, { 'k', -1 }, { 'j', 1 },
		   { KEY_WHEEL_UP, -WHEEL_ROWS }, { KEY_WHEEL_DOWN, WHEEL_ROWS } },
	  .act = scroll_by_rows, .on_grid = move_by_rows },
	{ "PgUp PgDn", "Move by a page", LISTS, { { KEY_PPAGE, -1 }, { KEY_NPAGE, 1 } },
	  .act = scroll_by_pages, .on_grid = move_by_pages },
	{ NULL, NULL, IN_PAGE, { { ' ', 1 } }, "Space:More", 2, .act = scroll_by_pages },
	{ "Home End", "Move to the first or last row",
	  LISTS, { { KEY_HOME, -STEP_ALL }, { KEY_END, STEP_ALL } },
	  .act = scroll_by_rows, .on_grid = move_by_rows },
	{ "Enter", "Narrow to this row and go down: to the kernel below it, to source, into a call",
	  IN_TABLE, { { '\n' } }, "Enter:Open", 2, .on_grid = open_row, .traits = OPENS },
	{ NULL, NULL, IN_PAGE, { { '\n' }, { '?' }, { 'h' }, { 'x' }, { KEY_F(1) } }, .act = go_back },
	{ "Esc Backspace", "Go back", EVERYWHERE, { { KEY_ESCAPE }, { KEY_BACKSPACE } },
	  "Esc:Back", 2, .act = go_back, .traits = GOES_BACK },
	{ "O", "Columns: type a few letters, then Enter sorts, and Space shows or hides",
	  IN_GRIDS | IN_TREE, { { 'O' } }, "O:Sort", 6, .on_grid = show_columns, .traits = OPENS_PROMPT },
	{ "< > F6 Left Right", "Sort by the previous or next column; or click its title",
	  IN_GRIDS, { { '>', 1 }, { '<', -1 }, { KEY_F(6), 1 }, { KEY_RIGHT, 1 }, { KEY_LEFT, -1 } },
	  .on_grid = step_sort },
	{ "R", "Reverse the order", IN_GRIDS, { { 'R' } }, .on_grid = reverse_sort },
	{ "/", "Filter rows by name",
	  IN_TABLE, { { '/' } }, "/Filter", 10, .act = prompt_for_search, .traits = OPENS_PROMPT },
	{ "x", "Explain this row: what it means, and what to try",
	  IN_VIEWS, { { 'x' } }, "x:Explain", 5, .on_grid = show_explanation, .traits = OPENS },
	{ "w", "Show running time, waiting time with its reasons, or both",
	  IN_VIEWS, { { 'w' } }, "w:Waits", 4, .act = step_time },
	{ "K", "Kernel samples: charged to their user caller, as rows, or hidden",
	  IN_VIEWS, { { 'K' } }, "K:Kernel", 13, .act = cycle_kernel_mode },
	{ "i", "An interpreter's own functions: charged to the script, or as rows",
	  IN_VIEWS, { { 'i' } }, "i:Interpreter", 25, .act = toggle_interpreter },
	{ "I", "Split rows by the function that was inlined there",
	  IN_TABLE, { { 'I' } }, "I:Inlined", 16, .act = toggle_inlined },
	{ NULL, NULL, IN_SOURCE, { { '\n' } }, "Enter:Go-in", 3, .on_grid = open_row, .traits = OPENS },
	{ "n N", "In source, go to the next or previous hottest line", IN_SOURCE,
	  { { 'n', 1 }, { 'N', -1 } }, "n:Next-hottest", 3, .on_grid = step_hot_line },
	{ "a", "This function's instructions: n N go to the hottest, Enter follows a jump",
	  IN_VIEWS & ~IN_ASSEMBLY & ~IN_SOURCE, { { 'a' } }, "a:Asm", 19,
	  .on_grid = show_assembly, .is_ready = can_show_calls, .traits = OPENS },
	{ NULL, NULL, IN_SOURCE, { { 'a' } }, "a:Asm", 3, .on_grid = show_assembly, .traits = OPENS },
	{ NULL, NULL, IN_ASSEMBLY, { { 'a' } }, .act = go_back },
	{ NULL, NULL, IN_ASSEMBLY, { { 'n', 1 }, { 'N', -1 } }, "n:Next-hottest", 3,
	  .on_grid = step_hot_instruction },
	{ NULL, NULL, IN_ASSEMBLY, { { '\n' } }, "Enter:Jump", 4, .on_grid = open_row },

	{ .help = "Events" },
	{ "Tab Shift-Tab", "Next or previous event group; with only one, the next event",
	  IN_VIEWS, { { '\t', 1 }, { KEY_BTAB, -1 } }, "Tab:Group", 9,
	  .act = step_group, .is_ready = can_step_group },
	{ "e", "Pick events",
	  IN_VIEWS, { { 'e' } }, "e:Events", 18, .act = show_picker, .traits = OPENS_PROMPT },
	{ "=", "Add a ratio, by name or formula",
	  IN_VIEWS, { { '=' } }, "=Ratio", 20, .act = prompt_for_ratio, .traits = OPENS_PROMPT },

	{ .help = "Time" },
	{ "Space", "Pause, while sampling goes on; in replay, play",
	  IN_VIEWS, { { ' ' } }, "Space:Pause", 12, LIVE, toggle_pause },
	{ NULL, NULL, IN_VIEWS, { { ' ' } }, "Space:Play", 15, REPLAY, toggle_pause },
	{ "[ ]", "Step back or forward by one window; or click the history bar",
	  IN_VIEWS, { { '[', -1 }, { ']', 1 } }, "[]Time", 11, .act = step_window },
	{ ", .", "Step back or forward by one second",
	  IN_VIEWS, { { ',', -1 }, { '.', 1 } }, .act = step_second },
	{ "+ -", "Make the window longer or shorter",
	  IN_VIEWS, { { '+', 1 }, { '-', -1 } }, "+-Window", 17, .act = resize_window },
	{ "T", "Go to a time, such as -20s or 14:02:31",
	  IN_VIEWS, { { 'T' } }, .act = prompt_for_time, .traits = OPENS_PROMPT },
	{ "P", "Go to the peak: the busiest moment",
	  IN_VIEWS, { { 'P' } }, "P:Peak", 8, .act = go_to_peak },
	{ "L", "Back to live; in replay, to the window that it opened on",
	  IN_VIEWS, { { 'L' } }, "L:Live", 3, .act = go_live },

	{ .help = "Results" },
	{ "s", "Snapshot the window as the next result",
	  IN_VIEWS, { { 's', false } }, "s:Save", 11, .act = save_span, .is_ready = is_result_open },
	{ "S", "Save all of history as the next result",
	  IN_VIEWS, { { 'S', true } }, .act = save_span, .is_ready = is_result_open },
	{ "{ }", "In replay, the activity's previous or next result", IN_VIEWS,
	  { { '}', 1 }, { '{', -1 } }, "{}Result", 12, REPLAY, step_result, .is_ready = can_step_result },
	{ "b", "Compare with this window from now on, or stop comparing",
	  IN_VIEWS, { { 'b' } }, "b:Compare", 15, .act = toggle_baseline, .is_ready = is_result_open },
	{ "B", "Compare windows of different lengths in all, or per second",
	  IN_VIEWS, { { 'B' } }, "B:Per-second", 3, .act = toggle_rates },

	{ .help = "Call stacks" },
	{ "g", "Callers and callees of this function; starts collecting stacks",
	  IN_VIEWS & ~IN_CALLS, { { 'g' } }, "g:Calls", 7,
	  .on_grid = show_calls, .is_ready = can_show_calls, .traits = OPENS },
	{ NULL, NULL, IN_CALLS, { { '\n' }, { 'g' } }, "Enter:Walk", 3, .on_grid = open_row },
	{ "F", "Flame graph: arrows move, Enter zooms, / highlights, < > change the event",
	  IN_VIEWS & ~IN_FLAME, { { 'F' } }, "F:Flame", 4, .act = show_flame, .traits = OPENS },
	{ NULL, NULL, IN_FLAME, { { 'F' } }, .act = go_back },
	{ NULL, NULL, IN_FLAME, { { KEY_RIGHT, FLAME_RIGHT }, { KEY_LEFT, FLAME_LEFT } },
	  "Arrows:Move", 3, .on_grid = move_in_flame },
	{ NULL, NULL, IN_FLAME, { { '\n' } }, "Enter:Zoom", 3, .on_grid = open_row },
	{ NULL, NULL, IN_FLAME, { { '/' } }, "/Find", 3, .act = prompt_for_search },
	{ NULL, NULL, IN_FLAME, { { '>', 1 }, { '<', -1 } }, "<>Event", 3, .act = step_event },
	{ "v V", "Colour the flame graph by the next or previous ratio, or by change",
	  IN_FLAME, { { 'v', 1 }, { 'V', -1 } }, "v:Colour", 3, .on_grid = step_flame_colouring },
	{ "G", "Call tree: Enter, Right and Left unfold and fold",
	  IN_VIEWS & ~IN_TREE, { { 'G' } }, "G:Tree", 14, .act = show_tree, .traits = OPENS },
	{ NULL, NULL, IN_TREE, { { 'G' } }, .act = go_back },
	{ NULL, NULL, IN_TREE, { { '\n' } }, "Enter:Unfold", 3, .on_grid = open_row },
	{ NULL, NULL, IN_TREE, { { KEY_RIGHT, 1 }, { KEY_LEFT, -1 } }, .on_grid = fold_in_tree },
	{ NULL, NULL, IN_TREE, { { '>', 1 }, { '<', -1 }, { KEY_F(6), 1 } },
	  .on_grid = step_sort },
	{ NULL, NULL, IN_TREE, { { 'R' } }, .on_grid = reverse_sort },
	{ "*", "In the call tree, unfold all that lies below",
	  IN_TREE, { { '*' } }, "*All", 4, .on_grid = unfold_all_below },
	{ "u", "Invert the flame graph or call tree: innermost functions first",
	  IN_FLAME | IN_TREE, { { 'u' } }, "u:Invert", 3, .act = invert_stacks },
	{ "D", "Unwind stacks with DWARF, or again by frame pointers",
	  IN_VIEWS, { { 'D' } }, NULL, 0, LIVE, switch_unwinding },

	{ .help = "The screen" },
	{ "M", "Leave the mouse to the terminal, for selecting text",
	  EVERYWHERE, { { 'M' } }, .act = toggle_mouse },
	{ "Ctrl-L", "Draw the screen afresh", LISTS, { { CONTROL_L } }, .act = repaint },
	{ "? h F1", "Help", IN_VIEWS, { { '?' }, { 'h' }, { KEY_F(1) } },
	  "?Help", 1, .act = show_help, .traits = URGENT | OPENS },
	{ "q", "Quit", EVERYWHERE, { { 'q' }, { KEY_F(10) } }, "q:Quit", 1, .act = quit, .traits = URGENT },
};
/* clang-format on */

static bool suits_mode(const struct screen *screen, const struct binding *binding)
{
	return binding->mode != (screen->options.live ? REPLAY : LIVE);
}

static const struct key_stroke *find_stroke(const struct binding *binding, int key)
{
	for (size_t i = 0; i < MAX_STROKES; i++)
		if (binding->strokes[i].key == key)
			return &binding->strokes[i];
	return NULL;
}

unsigned bindings_traits(int key)
{
	unsigned traits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		if (find_stroke(&bindings[i], key))
			traits |= bindings[i].traits;
	return traits;
}

/* The one place that calls a grid_action, so none can run without a grid. */
static bool run_binding(struct screen *screen, const struct binding *binding, long argument)
{
	bool needs_grid = binding->on_grid && !screen->overlay;

	if ((needs_grid && !screen_load(screen)) ||
	    (binding->is_ready && !binding->is_ready(screen)))
		return false;
	messages_set(screen->messages, UI_NEWS, NULL);
	if (!needs_grid)
		binding->act(screen, argument);
	else if (screen_grid(screen))
		binding->on_grid(screen, screen_grid(screen), argument);
	return true;
}

static bool press(struct screen *screen, int key)
{
	const char *refusal = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		const struct key_stroke *stroke = find_stroke(&bindings[i], key);

		if (!stroke || !(bindings[i].panes & screen_front(screen)->ops->kind))
			continue;
		if (suits_mode(screen, &bindings[i]))
			return run_binding(screen, &bindings[i], stroke->argument);
		refusal = screen->options.live ? "That key is for replay: samptop -r."
					       : "That key is for the live screen.";
	}
	messages_set(screen->messages, UI_NEWS, refusal);
	return true;
}

static void click_key(struct screen *screen, long key)
{
	press(screen, (int)key);
}

static void click(struct screen *screen, struct key_event event)
{
	vec_each (area, &screen->click_areas)
		if (area->y == event.y && area->x <= event.x && event.x < area->end) {
			screen->moved_ns = clock_ns(CLOCK_MONOTONIC);
			area->act(screen, area->argument);
			return;
		}
}

bool bindings_handle(struct screen *screen, struct key_event event)
{
	if (screen->prompt || event.key == KEY_CLICK)
		messages_set(screen->messages, UI_NEWS, NULL);
	if (event.key != KEY_CLICK)
		return (screen->prompt && prompt_key(screen, event.key)) ||
		       press(screen, event.key);
	if (!screen->prompt || screen->overlay)
		click(screen, event);
	return true;
}

/* Whether a key needs stacks or waits, which a result lacks. */
static bool lacks_data(const struct screen *screen, const struct binding *binding)
{
	const struct report_summary *summary = screen_summary(screen);

	if (screen->options.live || !summary)
		return false;
	if (binding->act == step_time)
		return !summary->can_have_waits;
	return !summary->has_stacks && (binding->act == show_flame || binding->act == show_tree ||
					binding->on_grid == show_calls);
}

/* A key comes first where it is the likely next one. */
static int bar_rank(const struct screen *screen, const struct binding *binding)
{
	bool held = !screen->window.following &&
		    (screen->options.live || !window_is_whole(&screen->window));

	if (held && (binding->act == step_window || binding->act == save_span))
		return URGED_RANK;
	if (binding->act == cycle_kernel_mode && screen->options.kernel != KERNEL_CALLER)
		return URGED_RANK;
	if (binding->act == cycle_kernel_mode && selection_is_kernel_heavy(screen))
		return MIDDLING_RANK;
	if (screen->baseline && (binding->act == toggle_baseline || binding->act == step_result))
		return URGED_RANK;
	return binding->rank;
}

/* The bar leaves out what would do nothing just now. */
static const char *bar_text(const struct screen *screen, const struct binding *binding)
{
	bool paused = screen->options.live && !screen->window.following;

	if (!binding->bar || !(binding->panes & screen_front(screen)->ops->kind) ||
	    !suits_mode(screen, binding) || lacks_data(screen, binding))
		return NULL;
	if (binding->on_grid == open_row && screen_pane(screen)->view == &kernel_view)
		return "Enter:Source";
	if (binding->on_grid == open_row && table_opens_kernel(screen))
		return "Enter:Kernel";
	if (binding->act == cycle_kernel_mode && pane_is_in_kernel(screen_pane(screen)))
		return NULL;
	if (binding->act == go_back && !screen->overlay && screen->stack.count == 1 &&
	    !screen_pane(screen)->search)
		return NULL;
	if (binding->act == save_span && !screen->options.live)
		return NULL;
	if (binding->act == toggle_rates && !screen_lengths_differ(screen))
		return NULL;
	if (binding->act == toggle_rates && screen_compares_rates(screen))
		return "B:Totals";
	if (binding->act == go_live)
		return paused ? binding->bar : NULL;
	if (binding->act == toggle_pause && (paused || screen->playing))
		return paused ? NULL : "Space:Stop";
	if (binding->act == step_group && !screen->options.live &&
	    screen->collecting.groups.count < 2)
		return screen_pane(screen)->ops->kind == IN_FLAME ? NULL : "Tab:Event";
	return binding->bar;
}

void bindings_draw_bar(struct screen *screen, int y)
{
	struct width_request widths[ARRAY_SIZE(bindings)] = { 0 };
	struct row_writer out = writer_at(&screen->canvas, y);
	int gap = screen->canvas.width < 120 ? 1 : 2;

	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		const char *text = bar_text(screen, &bindings[i]);
		int width = text ? (int)strlen(text) + gap : 0;

		widths[i] = (struct width_request){ width, width, bar_rank(screen, &bindings[i]) };
	}
	widths_share(widths, ARRAY_SIZE(widths), writer_room(&out) + gap);
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		if (!widths[i].width)
			continue;
		const char *text = bar_text(screen, &bindings[i]);
		size_t key_length =
			isalpha(*text) ? strcspn(text, ":") : strspn(text, "<>/=[]+-{}?*!");
		struct row_writer item = writer_split(&out, widths[i].width);
		int x = item.x;

		writer_format(&item, ATTR_KEY, "%.*s", (int)key_length, text);
		writer_text(&item, ATTR_PLAIN, text + key_length);
		screen_on_click(screen, &item, x, click_key, bindings[i].strokes[0].key);
	}
}

static void show_help(struct screen *screen, long unused)
{
	AUTO(strlist_deinit) struct strlist paragraphs = { 0 };

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		if (!bindings[i].panes && i)
			strlist_add(&paragraphs, "");
		if (!bindings[i].panes)
			strlist_format(&paragraphs, "#%s", bindings[i].help);
		else if (bindings[i].keys)
			strlist_format(&paragraphs, "%s\t%s", bindings[i].keys, bindings[i].help);
	}
	strlist_add(&paragraphs, "");
	open_help(screen, &paragraphs);
}

bool ui_key_help(size_t index, const char **keys, const char **help)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		if (bindings[i].keys && index-- == 0) {
			*keys = bindings[i].keys;
			*help = bindings[i].help;
			return true;
		}
	return false;
}
