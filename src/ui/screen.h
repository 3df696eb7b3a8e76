/* What panes and keys share: the run, the user's choices, and the stack of panes.
 *
 * Keys change this state and call screen_outdate(); loader.c then has the worker load the view,
 * and ui.c draws. Nothing here queries. */
#pragma once

#include "baseline.h"
#include "canvas.h"
#include "command_queue.h"
#include "pane.h"
#include "samptop/findings/findings.h"
#include "samptop/present/source_file.h"
#include "window.h"

typedef void action(struct screen *screen, long argument);
/* One that needs the view's rows. Its key waits while they load, and does nothing if the window
 * has no intervals. */
typedef void grid_action(struct screen *screen, const struct grid *grid, long argument);

struct click_area {
	int y, x, end;
	action *act;
	long argument;
};

/* What a live run can collect, and what it has last agreed to; or what a result has. */
struct collecting {
	struct strlist groups;
	struct catalog catalog;
	/* The user has chosen events by name. */
	bool chose_events;
	/* NULL and STACKS_NONE while they are as the run began. */
	char *group;
	enum stack_mode stacks;
	/* DWARF was asked for by the screen itself, for the graph that is shown. */
	bool dwarf_for_graph;
	unsigned unnamed_ratios;
};

/* The findings of one span, as a job. */
struct findings_load {
	struct query_job base;
	struct code_owners *owners;
	/* The length that the window was set to. */
	uint64_t window_ns;
	uint64_t started_ns; /* on CLOCK_MONOTONIC */
	struct findings findings;
};

/* For findings_loader.c. */
struct findings_state {
	/* The last that were found, and the job under way. Each may be NULL. */
	struct findings_load *shown, *next;
	/* The worker's alone. */
	struct code_owners *owners;
};

struct screen {
	/* `kernel` is the user's latest choice. */
	struct ui_options options;
	struct worker *worker;
	struct messages *messages;
	struct command_queue commands;

	struct timeline *timeline;
	char *title; /* of a result */
	struct window window;
	struct collecting collecting;
	bool playing, ended;

	struct grid_sorting sorting;
	struct baseline *baseline;
	bool rates_toggled, mouse_off;
	/* Flame graphs are coloured by this ratio or else, if there is a baseline, by change. */
	char *colour_ratio;
	bool colour_by_change;
	/* The flame graph and the call tree begin at the innermost functions. */
	bool stacks_inverted;

	/* The last is shown, and Esc leads to the one before. */
	VEC(struct pane *) stack;
	struct pane *overlay;
	struct prompt *prompt;
	/* The last pane's rows, unless `change` has outdated them. Use screen_load(). */
	struct view_load *load;
	enum view_change change;
	struct findings_state findings;
	/* When the cursor last moved, on CLOCK_MONOTONIC. */
	uint64_t moved_ns;

	/* The plan's notes, and since when they are as they are, on CLOCK_MONOTONIC. */
	uint64_t note_hash, note_ns;

	/* The last drawing. */
	struct canvas canvas;
	VEC(struct click_area) click_areas;
	int page_rows;
	bool dirty;
};

static inline struct pane *screen_pane(const struct screen *screen)
{
	return screen->stack.items[screen->stack.count - 1];
}

static inline struct pane *screen_front(const struct screen *screen)
{
	return screen->overlay ? screen->overlay : screen_pane(screen);
}

/* NULL while the view is loading. */
static inline struct view_load *screen_load(const struct screen *screen)
{
	return screen->change ? NULL : screen->load;
}

/* These are also NULL if the window has no intervals. */
struct grid *screen_grid(const struct screen *screen);
const struct report_summary *screen_summary(const struct screen *screen);
struct grid_selection screen_selection(const struct screen *screen);
const struct row_detail *screen_detail(const struct screen *screen);
/* The span of the rows that are shown, or being loaded. */
struct span screen_span(const struct screen *screen);
/* Whether that and the baseline differ in length; and if so, whether they compare per second. */
bool screen_lengths_differ(const struct screen *screen);
bool screen_compares_rates(const struct screen *screen);

/* Where the source files of a load are looked for. */
struct source_origin screen_source_origin(const struct screen *screen,
					  const struct view_load *load);

/* Has the view loaded again. Its old rows stay valid until the action returns. */
void screen_outdate(struct screen *screen, enum view_change change);
/* Opens a pane that selects the samples that the current one does. */
struct pane *screen_push(struct screen *screen, const struct pane_ops *ops,
			 const struct table_view *view);
/* The same, of the first pane's kind, which is a table. So any pane can open one. */
struct pane *screen_push_table(struct screen *screen, const struct table_view *view);
void screen_pop(struct screen *screen);
/* Goes back past the call graphs and flame graphs. */
void screen_leave_stacks(struct screen *screen);
/* Takes the pane. NULL closes the overlay. */
void screen_set_overlay(struct screen *screen, struct pane *pane);

/* Queues a command for the caller. `succeeded` may be NULL. */
void screen_ask(struct screen *screen, struct ui_command command, command_callback *succeeded);
/* The same for the open prompt. Keys wait for the answer, but an urgent one closes the prompt. */
void screen_await(struct screen *screen, struct ui_command command, command_callback *succeeded);
/* Asks for the source lines that a job lacked: those of one module if they are cheap, or all. */
void screen_ask_for_lines(struct screen *screen, const struct query_job *job, const char *module);
void screen_tell(struct screen *screen, enum ui_tone tone, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* While drawing: a click between column `x` and the writer calls `act`. */
void screen_on_click(struct screen *screen, const struct row_writer *out, int x, action *act,
		     long argument);
