/* The keys: one table for what they do, the help and the key bar. And the mouse. */
#include <ctype.h>
#include <curses.h>
#include <string.h>

#include "fit.h"
#include "screen.h"

enum { MAX_STROKES = 8, WHEEL_ROWS = 3, CONTROL_L = 0x0c };
enum { EVERYWHERE = IN_PLACES | IN_PAGE, LISTS = EVERYWHERE | IN_PICKER };
enum mode { ALWAYS, LIVE, REPLAY };

/* Without an action it is a heading. A key goes to the first of its bindings that applies. */
struct binding {
	const char *keys, *help;
	unsigned contexts;
	action *act;
	struct stroke {
		int key;
		long argument;
	} strokes[MAX_STROKES];
	/* As the key bar shows it, or NULL; and its rank there, if room is short. */
	const char *bar;
	int rank;
	enum mode mode;
};

static void move_cursor(struct ui *ui, long rows)
{
	active_pane(ui)->step(ui, rows);
	if (!ui->overlay)
		ui->cursor_ns = ui->key_ns;
}

static void move_by_page(struct ui *ui, long pages)
{
	move_cursor(ui, pages * ui->page_rows);
}

static void move_sideways(struct ui *ui, long way)
{
	move_in_flame(ui, way);
	ui->cursor_ns = ui->key_ns;
}

static void open_selection(struct ui *ui, long argument)
{
	active_pane(ui)->open(ui, argument);
}

static void toggle_mouse(struct ui *ui, long unused)
{
	(void)unused;
	ui->mouse_off = !ui->mouse_off;
	terminal_take_mouse(!ui->mouse_off);
	ui_tell(ui, UI_NEWS,
		ui->mouse_off ? "The mouse selects text." : "The mouse sorts and selects rows.");
}

static void repaint(struct ui *ui, long unused)
{
	(void)ui;
	(void)unused;
	canvas_repaint_all();
}

static void quit(struct ui *ui, long unused)
{
	(void)unused;
	screen_ask(ui, (struct ui_command){ UI_QUIT });
}

/* clang-format off */
static const struct binding bindings[] = {
	{ .help = "Rows" },
	{ "o p t m f l c C", "Overview, processes, threads, modules, functions, lines, CPUs, cgroups",
	  IN_PLACES, show_view, { { 'o', 'o' }, { 'p', 'p' }, { 't', 't' }, { 'm', 'm' },
				  { 'f', 'f' }, { 'l', 'l' }, { 'c', 'c' }, { 'C', 'C' } } },
	{ "Up Down k j", "Move; the mouse and its wheel do too",
	  LISTS, move_cursor, { { KEY_UP, -1 }, { KEY_DOWN, 1 }, { 'k', -1 }, { 'j', 1 },
				{ KEY_WHEEL_UP, -WHEEL_ROWS }, { KEY_WHEEL_DOWN, WHEEL_ROWS } } },
	{ "PgUp PgDn", "Move by a page",
	  LISTS, move_by_page, { { KEY_PPAGE, -1 }, { KEY_NPAGE, 1 } } },
	{ NULL, NULL, IN_PAGE, move_by_page, { { ' ', 1 } }, "Space:More", 2 },
	{ "Home End", "Move to the first or last row",
	  LISTS, move_cursor, { { KEY_HOME, -STEP_ALL }, { KEY_END, STEP_ALL } } },
	{ "Enter", "Narrow to this row and go down a level, as far as its source",
	  IN_TABLE, open_selection, { { '\n' } }, "Enter:Open", 4 },
	{ NULL, NULL, IN_PAGE, go_back, { { '\n' }, { '?' }, { 'h' }, { 'x' }, { KEY_F(1) } } },
	{ "Esc Backspace", "Go back",
	  EVERYWHERE, go_back, { { KEY_ESCAPE }, { KEY_BACKSPACE } }, "Esc:Back", 2 },
	{ "< > F6 Left Right", "Sort by another column, hidden ones too; or click its title",
	  IN_GRIDS, step_sort, { { '>', 1 }, { '<', -1 }, { KEY_F(6), 1 }, { KEY_RIGHT, 1 },
				  { KEY_LEFT, -1 } }, "<>Sort", 5 },
	{ "R", "Reverse the order", IN_GRIDS, reverse_sort, { { 'R' } } },
	{ "/", "Filter rows by name", IN_TABLE, prompt_for_search, { { '/' } }, "/Filter", 8 },
	{ "x", "Explain this row's numbers in plain words",
	  IN_PLACES, show_explanation, { { 'x' } }, "x:Explain", 10 },
	{ "K", "Kernel samples: as rows, charged to their user caller, or hidden",
	  IN_PLACES, cycle_kernel_mode, { { 'K' } }, "K:Kernel", 17 },
	{ "n N", "In source, go to the next or previous hottest line",
	  IN_SOURCE, step_hot_line, { { 'n', 1 }, { 'N', -1 }, { '\n', 1 } }, "n:Next-hottest", 3 },

	{ .help = "Events" },
	{ "Tab Shift-Tab", "Next or previous event group; with only one, the next event",
	  IN_PLACES, step_group, { { '\t', 1 }, { KEY_BTAB, -1 } }, "Tab:Group", 4 },
	{ "e", "Pick events", IN_PLACES, show_picker, { { 'e' } }, "e:Events", 14 },
	{ "=", "Add a ratio, by name or formula",
	  IN_PLACES, prompt_for_ratio, { { '=' } }, "=Ratio", 16 },

	{ .help = "Time" },
	{ "Space", "Pause, while sampling goes on; in replay, play",
	  IN_PLACES, toggle_pause, { { ' ' } }, "Space:Pause", 9, LIVE },
	{ NULL, NULL, IN_PLACES, toggle_pause, { { ' ' } }, "Space:Play", 15, REPLAY },
	{ "[ ]", "Step back or forward by one window; or click the strip",
	  IN_PLACES, step_window, { { '[', -1 }, { ']', 1 } }, "[]Time", 7 },
	{ ", .", "Step back or forward by one second",
	  IN_PLACES, step_second, { { ',', -1 }, { '.', 1 } } },
	{ "+ -", "Make the window longer or shorter",
	  IN_PLACES, resize_window, { { '+', 1 }, { '-', -1 } }, "+-Window", 13 },
	{ "T", "Go to a time, such as -20s or 14:02:31", IN_PLACES, prompt_for_time, { { 'T' } } },
	{ "P", "Go to the peak: the busiest moment", IN_PLACES, go_to_peak, { { 'P' } }, "P:Peak", 18 },
	{ "L", "Back to live; in replay, to the window that it opened on",
	  IN_PLACES, go_live, { { 'L' } }, "L:Live", 3 },

	{ .help = "Results" },
	{ "s", "Snapshot the window as the next result",
	  IN_PLACES, save_span, { { 's', false } }, "s:Snapshot", 6 },
	{ "S", "Save all of history as the next result",
	  IN_PLACES, save_span, { { 'S', true } } },
	{ "{ }", "In replay, the activity's previous or next result",
	  IN_PLACES, step_result, { { '}', 1 }, { '{', -1 } }, "{}Result", 9, REPLAY },
	{ "b", "Compare with this window from now on, or stop comparing",
	  IN_PLACES, toggle_baseline, { { 'b' } }, "b:Compare", 12 },
	{ "B", "Compare windows of different lengths in all, or per second",
	  IN_PLACES, toggle_rates, { { 'B' } }, "B:Per-second", 3 },

	{ .help = "Call stacks" },
	{ "g", "Callers and callees of this function; starts collecting stacks",
	  IN_PLACES & ~IN_CALLS, show_calls, { { 'g' } }, "g:Callers", 11 },
	{ NULL, NULL, IN_CALLS, open_selection, { { '\n' }, { 'g' } }, "Enter:Walk", 3 },
	{ "F", "Flame graph: arrows move, Enter zooms, / highlights, < > change the event",
	  IN_GRIDS, show_flame, { { 'F' } }, "F:Flame", 11 },
	{ NULL, NULL, IN_FLAME, go_back, { { 'F' } } },
	{ NULL, NULL, IN_FLAME, move_sideways,
	  { { KEY_RIGHT, FLAME_RIGHT }, { KEY_LEFT, FLAME_LEFT } }, "Arrows:Move", 3 },
	{ NULL, NULL, IN_FLAME, open_selection, { { '\n' } }, "Enter:Zoom", 3 },
	{ NULL, NULL, IN_FLAME, prompt_for_search, { { '/' } }, "/Find", 3 },
	{ NULL, NULL, IN_FLAME, step_event, { { '>', 1 }, { '<', -1 } }, "<>Event", 3 },
	{ "v V", "Colour the flame graph by the next or previous ratio, or by change",
	  IN_FLAME, step_flame_colouring, { { 'v', 1 }, { 'V', -1 } }, "v:Colour", 3 },
	{ "D", "Unwind stacks with DWARF, or again by frame pointers",
	  IN_PLACES, switch_unwinding, { { 'D' } }, NULL, 0, LIVE },

	{ .help = "The screen" },
	{ "M", "Leave the mouse to the terminal, for selecting text",
	  EVERYWHERE, toggle_mouse, { { 'M' } } },
	{ "Ctrl-L", "Draw the screen afresh", LISTS, repaint, { { CONTROL_L } } },
	{ "? h F1", "Help", IN_PLACES, show_help, { { '?' }, { 'h' }, { KEY_F(1) } }, "?Help", 1 },
	{ "q", "Quit", EVERYWHERE, quit, { { 'q' }, { KEY_F(10) } }, "q:Quit", 1 },
};
/* clang-format on */

static bool suits_mode(const struct ui *ui, const struct binding *binding)
{
	return binding->mode != (ui->options.live ? REPLAY : LIVE);
}

static void press(struct ui *ui, long key)
{
	bool other_mode = false;

	for (const struct binding *binding = bindings; binding < bindings + ARRAY_SIZE(bindings);
	     binding++)
		for (size_t i = 0; i < MAX_STROKES; i++) {
			if (binding->strokes[i].key != key ||
			    !(binding->contexts & active_pane(ui)->context))
				continue;
			if (suits_mode(ui, binding)) {
				binding->act(ui, binding->strokes[i].argument);
				return;
			}
			other_mode = true;
		}
	if (other_mode)
		ui_tell(ui, UI_NEWS,
			ui->options.live ? "That key is for replay: samptop -r."
					 : "That key is for the live screen.");
}

void add_hotspot(struct ui *ui, const struct pen *pen, int x, action *act, long argument)
{
	vec_push(&ui->hotspots, (struct hotspot){ pen->y, x, pen->x, act, argument });
}

static void click(struct ui *ui, struct input input)
{
	vec_each (spot, &ui->hotspots)
		if (spot->y == input.y && spot->x <= input.x && input.x < spot->end) {
			ui->cursor_ns = ui->key_ns;
			spot->act(ui, spot->argument);
			return;
		}
}

void keys_handle(struct ui *ui, struct input input)
{
	screen_hush(ui);
	if (ui->prompt.kind && prompt_key(ui, input.key))
		return;
	place_freshen(ui);
	/* Hotspots are those of the last drawing, which an earlier key may have outdated. */
	if (input.key != KEY_CLICK)
		press(ui, input.key);
	else if (!ui->dirty && (!ui->prompt.kind || ui->overlay))
		click(ui, input);
}

/* The bar leaves out what would do nothing just now. */
static const char *bar_text(const struct ui *ui, const struct binding *binding)
{
	bool paused = ui->options.live && !ui->window.following;

	if (!binding->bar || !(binding->contexts & active_pane(ui)->context) ||
	    !suits_mode(ui, binding))
		return NULL;
	if (binding->act == go_back && !ui->overlay && ui->trail.count == 1 &&
	    !current_place(ui)->search)
		return NULL;
	if (binding->act == save_span && !ui->options.live)
		return NULL;
	if (binding->act == toggle_rates && !place_lengths_differ(ui))
		return NULL;
	if (binding->act == toggle_rates && place_compares_rates(ui))
		return "B:Totals";
	if (binding->act == go_live)
		return paused ? binding->bar : NULL;
	if (binding->act == toggle_pause && (paused || ui->playing))
		return paused ? NULL : "Space:Stop";
	if (binding->act == step_group && !ui->options.live && ui->groups.count < 2)
		return current_place(ui)->pane == &flame_pane ? NULL : "Tab:Event";
	return binding->bar;
}

void keys_draw_bar(struct ui *ui, int y)
{
	struct slot slots[ARRAY_SIZE(bindings)] = { 0 };
	struct pen pen = pen_at(&ui->canvas, y);
	int gap = ui->canvas.width < 120 ? 1 : 2;

	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		const char *text = bar_text(ui, &bindings[i]);
		int width = text ? (int)strlen(text) + gap : 0;

		slots[i] = (struct slot){ width, width, bindings[i].rank };
	}
	fit_slots(slots, ARRAY_SIZE(slots), pen_room(&pen) + gap);
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		if (!slots[i].width)
			continue;
		const char *text = bar_text(ui, &bindings[i]);
		size_t key_length =
			isalpha(*text) ? strcspn(text, ":") : strspn(text, "<>/=[]+-{}?");
		struct pen item = pen_split(&pen, slots[i].width);
		int x = item.x;

		pen_format(&item, INK_KEY, "%.*s", (int)key_length, text);
		pen_text(&item, INK_PLAIN, text + key_length);
		add_hotspot(ui, &item, x, press, bindings[i].strokes[0].key);
	}
}

void keys_describe(struct strlist *paragraphs)
{
	for (const struct binding *binding = bindings; binding < bindings + ARRAY_SIZE(bindings);
	     binding++) {
		if (!binding->act && paragraphs->count)
			strlist_add(paragraphs, "");
		if (!binding->act)
			strlist_format(paragraphs, "#%s", binding->help);
		else if (binding->keys)
			strlist_format(paragraphs, "%s\t%s", binding->keys, binding->help);
	}
	strlist_add(paragraphs, "");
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
