/* The screen's state, and what its parts offer each other.
 *
 * The user stands at the last of a trail of places. A place says which samples count and which
 * pane shows them; the pane loads its grid from the window whenever that is stale, and draws from
 * the grid alone. Keys only change state: the loop in ui.c loads and draws. */
#pragma once

#include <pthread.h>

#include "baseline.h"
#include "grid.h"
#include "samptop/present/flame_layout.h"
#include "samptop/present/source_file.h"
#include "samptop/ui/ui.h"
#include "seating.h"
#include "terminal.h"

/* A result up to this long opens whole. */
#define REPLAY_WHOLE_NS (121 * NS_PER_S)
/* No ratio's name has a space. */
#define FLAME_BY_CHANGE "by change"
/* A step that reaches either end of any list. */
enum { STEP_ALL = 1 << 30 };

typedef void action(struct ui *ui, long argument);

/* What the user is looking at, for the keys that apply there. */
enum context {
	IN_TABLE = 1 << 0,
	IN_SOURCE = 1 << 1,
	IN_CALLS = 1 << 2,
	IN_FLAME = 1 << 3,
	IN_PAGE = 1 << 4,
	IN_PICKER = 1 << 5,
	IN_GRIDS = IN_TABLE | IN_SOURCE | IN_CALLS,
	IN_PLACES = IN_GRIDS | IN_FLAME,
};

struct selection {
	const struct grid *grid; /* NULL: nothing is selected */
	size_t row;
};

/* The last three are NULL for the overlays: the page and the picker. */
struct pane {
	enum context context;
	void (*draw)(struct ui *ui, int top, int height);
	action *step; /* by rows */
	action *open;
	/* Queries the window into `ui->grid`, which is empty. */
	void (*load)(struct ui *ui);
	/* Sorts afresh what is loaded. */
	void (*arrange)(struct ui *ui);
	struct selection (*selection)(const struct ui *ui);
};

extern const struct pane table_pane, source_pane, calls_pane, flame_pane, page_pane, picker_pane;

struct cursor {
	size_t index, top;
	/* Once the user has moved it, it follows the row with this identity. */
	bool pinned;
	uint64_t identity;
};

struct place {
	const struct pane *pane;
	const struct view *view; /* NULL for the flame graph */
	char *label;             /* what it was narrowed to, or NULL */
	struct strlist where;
	char *search;
	/* The subject of the source and calls panes. */
	char *function, *module;
	struct cursor cursor;
	/* The CPU time of its last load or, before that, of its parent's. */
	uint64_t cost_ns;
};

/* The hottest line or function of the selected row. */
struct hottest {
	uint64_t identity;
	bool fresh, lines_pending;
	char *text, *function, *module;
};

struct listing_line {
	enum { LISTING_FILE, LISTING_TEXT, LISTING_GAP, LISTING_UNKNOWN } kind;
	size_t file, number;
	size_t row; /* of the grid, or SIZE_MAX */
};

struct listing {
	VEC(struct source_file) files;
	VEC(struct listing_line) lines;
};

struct flame {
	struct flame_boxes boxes;
	struct column weight;
	/* The identity of the path that has the whole width, if `zoomed`. */
	bool zoomed;
	uint64_t zoom;
	/* A ratio's name, FLAME_BY_CHANGE, or NULL to colour by name. */
	char *colouring;
	VEC(size_t) grid_rows; /* by row of the tree */
};

struct page {
	const char *title;
	struct strlist paragraphs;
	size_t top;
};

struct picker {
	struct catalog catalog;
	bool loaded;
	struct strlist chosen;
	bool changed;
	VEC(size_t) matches;
	struct cursor cursor;
};

struct prompt_kind;

struct prompt {
	const struct prompt_kind *kind; /* NULL: none is open */
	struct strbuf text;
	size_t caret;
};

/* Shared with the threads that call ui_tell(). */
struct messages {
	pthread_mutex_t lock;
	char *text, *progress;
	enum ui_tone tone;
	uint64_t told_ns;
	bool changed;
};

/* A stretch of the screen that a click acts on. */
struct hotspot {
	int y, x, end;
	action *act;
	long argument;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, grouped for the reader
struct ui {
	struct ui_options options;
	struct terminal *terminal;
	struct canvas canvas;
	bool mouse_off;

	/* The loop. Times are CLOCK_MONOTONIC. */
	int wake_fd;
	atomic_bool notified;
	bool has_news, keys_waiting;
	bool stale, dirty; /* the grid; the drawing */
	uint64_t refreshed_ns, key_ns, cursor_ns, played_ns;
	uint64_t news_ns; /* the end of the timeline, in its own time */
	VEC(struct ui_command) commands;
	struct ui_command last_command;
	bool command_failed;
	struct messages messages;

	/* The run. */
	struct timeline *timeline;
	char *title;
	struct window window;
	bool playing, ended;
	struct strlist groups;
	bool groups_asked;
	char *wanted_group; /* asked for, and not yet seen in a plan */
	enum stack_mode wanted_stacks;

	/* The user's choices. */
	VEC(struct place) trail;
	struct sorting sorting;
	struct baseline *baseline;
	char *baseline_title;
	bool baseline_is_whole;
	bool rates_toggled;
	const struct pane *overlay;
	struct prompt prompt;
	unsigned unnamed_ratios;

	/* What is loaded for the current place. */
	struct grid grid, callees;
	struct ratio_list ratios; /* all that are not the plan's */
	struct report *old_report;
	struct error failure;
	bool lines_pending;
	struct trend trend;
	struct seating seating;
	struct hottest hottest;
	struct listing listing;
	struct flame flame;
	struct page page;
	struct picker picker;

	/* From the last drawing. */
	VEC(struct hotspot) hotspots;
	int page_rows;
	bool trend_shown;
};

static inline struct place *current_place(const struct ui *ui)
{
	return &ui->trail.items[ui->trail.count - 1];
}

static inline const struct pane *active_pane(const struct ui *ui)
{
	return ui->overlay ? ui->overlay : current_place(ui)->pane;
}

/* ui.c. Queues a command for the caller, with a copy of its text. */
void screen_ask(struct ui *ui, struct ui_command command);
void screen_say(struct ui *ui, enum ui_tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
void screen_hush(struct ui *ui);

/* places.c */
/* Goes to a place that selects what the current one does, and returns it. */
struct place *place_push(struct ui *ui, const struct pane *pane, const struct view *view);
/* Narrows the new current place to a row, whose grid must still be loaded. */
void place_narrow(struct ui *ui, struct selection selection);
void narrow_conditions(struct strlist *where, struct selection selection);
/* Drops the conditions on lines and, unless `to_function`, on all other code. */
void place_widen(struct place *place, bool to_function);
/* Goes back past the call graphs and flame graphs. */
void place_leave_stacks(struct ui *ui);
void place_deinit(struct place *place);
/* Drops what was loaded: for when the place's query has changed. */
void place_reset(struct ui *ui);
/* Loads the place if it is stale. */
void place_freshen(struct ui *ui);
struct query place_query(const struct ui *ui);
struct grid_spec place_spec(const struct ui *ui);
/* Of the loaded window. NULL if that has no intervals. */
const struct report_summary *place_summary(const struct ui *ui);
bool place_lengths_differ(const struct ui *ui);
bool place_compares_rates(const struct ui *ui);
void place_ask_for_lines(struct ui *ui, const char *module);
action show_view, go_back, cycle_kernel_mode, toggle_baseline, toggle_rates;

/* sorting.c */
action step_sort, sort_by_field, reverse_sort, step_event, step_group, choose_group;
/* Sorts by an event or a ratio, now or when it arrives. */
void sort_by_event(struct ui *ui, const char *name);
void sort_by_ratio(struct ui *ui, const char *name);
/* In replay, moves the window to where an event was collected, if it is not there. */
void seek_event(struct ui *ui, const char *name);
/* Notes the groups of a result. */
void find_result_groups(struct ui *ui);
const char *current_group(const struct ui *ui);

/* travel.c */
action toggle_pause, step_window, step_second, resize_window, go_live, go_to_peak, go_to_time,
	save_span, step_result;
void travel_to_start(struct ui *ui);
/* Moves a playing replay on. */
void travel_play(struct ui *ui);

/* table_pane.c. What the panes with grids share: */
void draw_headings(struct ui *ui, struct grid *grid, int y);
/* A pen for a row that a click selects by moving `step` rows. */
struct pen begin_row(struct ui *ui, int y, long step);
/* Says why a pane has nothing to show. */
void draw_notice(struct ui *ui, int top, int height, const char *text);
void draw_emptiness(struct ui *ui, int top, int height);

/* hottest.c */
bool hottest_is_due(const struct ui *ui);
void hottest_load(struct ui *ui);
void hottest_clear(struct hottest *hottest);

/* source_pane.c. Opens the source of a row's function, at its line if it has one. */
void open_source(struct ui *ui, struct selection chosen);
action step_hot_line;
void listing_clear(struct listing *listing);

/* calls_pane.c */
action show_calls;

/* stacks.c */
action switch_unwinding;
bool window_has_stacks(const struct ui *ui);
/* Loads a grid that serves only the header. */
void load_without_stacks(struct ui *ui);
/* Starts collecting stacks if the window has none. False if there can be none. */
bool need_stacks(struct ui *ui);
/* Draws a notice instead, and returns false, while there are no stacks. */
bool draw_unless_stackless(struct ui *ui, int top, int height);
/* Advice on stacks that are cut off, for the caller to free; or NULL. */
char *stack_advice(const struct ui *ui);

/* flame_pane.c */
action show_flame, move_in_flame, step_flame_colouring;
/* False if it was not zoomed. */
bool flame_zoom_out(struct ui *ui);
/* The selected box's share of the whole graph. */
double flame_selected_percent(const struct ui *ui);
void flame_deinit(struct flame *flame);

/* page.c */
action show_help, show_explanation;

/* picker.c */
action show_picker, picker_toggle;
void picker_filter(struct ui *ui);
void picker_submit(struct ui *ui);
char *picker_hint(const struct ui *ui);
void picker_deinit(struct picker *picker);

/* prompt.c */
action prompt_for_search, prompt_for_ratio, prompt_for_time;
void prompt_for_event(struct ui *ui);
/* False for a key that is not the prompt's. */
bool prompt_key(struct ui *ui, int key);
void prompt_close(struct ui *ui);
/* A prompt stays open until the caller has carried out its command. */
void prompt_succeeded(struct ui *ui, const struct ui_command *command);
void prompt_draw(struct ui *ui, int y);
/* For the caller to free. */
char *prompt_hint(const struct ui *ui);

/* keys.c */
void keys_handle(struct ui *ui, struct input input);
void keys_draw_bar(struct ui *ui, int y);
/* Appends "KEYS\tWHAT THEY DO" for each key, under headings. */
void keys_describe(struct strlist *paragraphs);
/* Makes the columns from `x` up to the pen a hotspot. */
void add_hotspot(struct ui *ui, const struct pen *pen, int x, action *act, long argument);

/* header.c returns the first row below it; footer.c its own first row, which is past `top`. */
int header_draw(struct ui *ui);
int footer_draw(struct ui *ui, int top);
/* strip.c */
void strip_draw(struct ui *ui, int y);
