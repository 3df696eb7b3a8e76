/* A pane: what fills the screen between header and footer. Most panes show a view, whose rows the
 * worker loads; an overlay, such as the help, covers one and has no load.
 *
 * A kind of pane is one file with a `struct pane_ops`. Its state is a private struct that begins
 * with `struct pane`; what it loads is one that begins with `struct view_load`. */
#pragma once

#include "query_job.h"
#include "samptop/present/grid.h"
#include "scroll.h"

struct screen;

/* How the condition begins that makes a pane one of the kernel's functions below a user's. */
#define IN_KERNEL_CONDITION "UserFunction="

/* A bit each, for the keys that apply there. */
enum pane_kind {
	IN_TABLE = 1 << 0,
	IN_SOURCE = 1 << 1,
	IN_CALLS = 1 << 2,
	IN_FLAME = 1 << 3,
	IN_PAGE = 1 << 4,
	IN_PICKER = 1 << 5,
	IN_FINDINGS = 1 << 6,
	IN_ASSEMBLY = 1 << 8,
	IN_TREE = 1 << 7,
	IN_GRIDS = IN_TABLE | IN_ASSEMBLY | IN_SOURCE | IN_CALLS,
	IN_STACKS = IN_CALLS | IN_FLAME | IN_TREE,
	IN_VIEWS = IN_GRIDS | IN_FLAME | IN_TREE,
};

/* How much of what is loaded is out of date. Each includes those before it. */
enum view_change { CHANGED_NOTHING, CHANGED_ORDER, CHANGED_TIME, CHANGED_ROWS };

/* A view's rows for one span. The worker sees this, and never the screen or the pane. */
struct view_load {
	struct query_job base;
	const struct pane_ops *ops;
	struct timeline *baseline; /* or NULL */
	bool per_second;
	struct grid_sorting sorting;
	/* Its `sorting` is the one above. */
	struct grid_spec spec;
	/* The outcome. Without a grid, the span has no intervals or the query has failed. */
	struct grid *grid;
	struct error failure;
};

/* Each may be NULL. */
struct row_detail {
	/* A sentence on what the row waited for. */
	char *story;
	/* Of its busiest process: like `ingest[812]`, and how many more there are. */
	char *process, *user, *command;
	size_t other_processes;
};

struct grid_selection {
	const struct grid *grid; /* NULL: nothing is selected */
	size_t row;
};

struct pane {
	const struct pane_ops *ops;
	const char *title;
	const struct table_view *view; /* NULL for an overlay */
	/* Which samples count, and a few words for the row that they were narrowed to, or NULL. */
	struct strlist where;
	char *label;
	char *search;
	/* The function that the pane is about, or NULL. */
	char *function, *module;
	/* In a table: the function whose row the cursor goes to until it is moved, or NULL. */
	char *sought;
	struct list_cursor cursor;
};

/* Each is called for the pane in front and, in a view, only while screen_grid() is not NULL. */
struct pane_ops {
	enum pane_kind kind;
	/* Of the private structs; 0 if the pane has none. */
	size_t pane_size, load_size;
	void (*draw)(struct screen *screen, int top, int height);
	void (*step)(struct screen *screen, long rows);
	void (*open)(struct screen *screen);

	/* For views. First, at any time: adapts the query, and copies what else the load needs. */
	void (*prepare)(struct screen *screen, struct view_load *load);
	/* On the worker: sets `grid`. If that is set already, only `sorting` has changed. */
	void (*load)(struct view_load *load);
	/* The load has arrived: puts the cursor on its row. */
	void (*show)(struct screen *screen);
	struct grid_selection (*selection)(const struct screen *screen);

	/* The rest may be NULL. Frees the members of the private structs: */
	void (*load_deinit)(struct view_load *load);
	void (*deinit)(struct pane *pane);
	/* Starts and collects the pane's own jobs, and says whether one is running. It adds the CPU
	 * time that they will take again after a refresh to `cpu_ns`. */
	bool (*update)(struct screen *screen, uint64_t *cpu_ns);
	/* At any time: discards what those jobs have loaded, as far as the change outdates it. */
	void (*outdate)(struct screen *screen, enum view_change change);
	/* At any time: Esc. False if it should leave the pane. */
	bool (*back)(struct screen *screen);
	/* Sets the function and module that the selection stands for. False if not known yet. */
	bool (*selected_function)(const struct screen *screen, struct row_info *row);
	/* What the detail line has to the right of the row's name, given the row's module. The
	 * caller frees it. */
	char *(*aside)(const struct screen *screen, const char *module);
	/* What more is known of the selected row, or NULL. */
	const struct row_detail *(*detail)(const struct screen *screen);
};

struct pane *pane_new(const struct pane_ops *ops, const struct table_view *view);
/* Accepts NULL. */
void pane_free(struct pane *pane);

/* Adds the conditions that select a row, in place of any on the same columns. */
void where_narrow(struct strlist *where, struct grid_selection selection);
/* Narrows the pane to a row, and names it after that. */
void pane_narrow(struct pane *pane, struct grid_selection selection);
/* Drops the conditions on lines and inlined functions and, unless `to_function`, on all other code.
 */
void pane_widen(struct pane *pane, bool to_function);
bool pane_is_in_kernel(const struct pane *pane);
/* Drops the condition that makes it so. */
void pane_leave_kernel(struct pane *pane);
/* Drops the conditions that only waits can meet. */
void pane_widen_to_all_time(struct pane *pane);

/* A job with copies of its arguments, which is yet to be prepared. */
struct view_load *view_load_new(const struct pane *pane, struct timeline *timeline,
				const struct query *query, const struct grid_sorting *sorting);
/* On the worker: what `load` does for a plain report, compared with any baseline. */
void view_load_grid(struct view_load *load);
