#include "calls_pane.h"

#include <string.h>

#include "need_stacks.h"
#include "pane_draw.h"
#include "samptop/base/ellipsize.h"
#include "samptop/query/calls.h"
#include "source_pane.h"

/* A function may be both caller and callee, so the cursor tells them apart. */
#define CALLEE_BIT UINT64_C(1)

/* The load's own grid has the callers. */
struct calls_load {
	struct view_load load;
	char *function, *module;
	struct grid *callees;
};

static const struct pane_ops ops;

static struct grid *callees_of(const struct screen *screen)
{
	return ((struct calls_load *)screen->load)->callees;
}

static void prepare(struct screen *screen, struct view_load *load)
{
	struct calls_load *own = (struct calls_load *)load;

	own->function = str_format("=%s", screen_pane(screen)->function);
	own->module = str_dup(screen_pane(screen)->module);
	load->spec.calls = load->base.query.across_symbols = true;
}

static struct grid *load_list(struct calls_load *own, enum call_direction direction,
			      const struct grid_spec *spec)
{
	const struct query_job *job = &own->load.base;

	return grid_new(calls_report(job->timeline, &job->query, own->function, own->module,
				     direction, &own->load.failure),
			NULL, false, spec);
}

static void load_rows(struct view_load *load)
{
	struct calls_load *own = (struct calls_load *)load;
	struct grid_spec callees_spec = load->spec;

	callees_spec.view = &callees_view;
	if (load->grid) {
		grid_arrange(load->grid, &load->spec);
		grid_arrange(own->callees, &callees_spec);
		return;
	}
	own->callees = load_list(own, CALLS_CALLEES, &callees_spec);
	if (own->callees)
		load->grid = load_list(own, CALLS_CALLERS, &load->spec);
}

static void load_deinit(struct view_load *load)
{
	struct calls_load *own = (struct calls_load *)load;

	free(own->function);
	free(own->module);
	grid_free(own->callees);
}

static size_t row_count(const struct screen *screen)
{
	if (!screen_summary(screen)->has_stacks)
		return 0;
	return grid_row_count(screen_grid(screen)) + grid_row_count(callees_of(screen));
}

static struct grid_selection selection(const struct screen *screen)
{
	size_t index = screen_pane(screen)->cursor.index;
	size_t callers = grid_row_count(screen_grid(screen));

	if (index >= row_count(screen))
		return (struct grid_selection){ 0 };
	return index < callers ? (struct grid_selection){ screen_grid(screen), index }
			       : (struct grid_selection){ callees_of(screen), index - callers };
}

static void show(struct screen *screen)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;

	/* The two lists line up. */
	grid_follow(screen_grid(screen), callees_of(screen));
	grid_follow(callees_of(screen), screen_grid(screen));
	size_t caller = grid_find(screen_grid(screen), cursor->identity);
	size_t callee = grid_find(callees_of(screen), cursor->identity ^ CALLEE_BIT);

	if (cursor->pinned && caller != SIZE_MAX)
		cursor->index = caller;
	else if (cursor->pinned && callee != SIZE_MAX)
		cursor->index = grid_row_count(screen_grid(screen)) + callee;
	cursor->index = scroll_step(cursor->index, 0, row_count(screen));
}

static void move(struct screen *screen, long step)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;

	cursor->index = scroll_step(cursor->index, step, row_count(screen));
	struct grid_selection chosen = selection(screen);

	if (!chosen.grid)
		return;
	cursor->identity = grid_row_identity(chosen.grid, chosen.row) ^
			   (chosen.grid == callees_of(screen) ? CALLEE_BIT : 0);
	cursor->pinned = true;
}

/* Opens the calls of `row`'s function. If `within` selects a row, keeps to its task or CPU. */
static void push_function(struct screen *screen, struct row_info row, struct grid_selection within)
{
	/* The names may be the old pane's, which it drops when it is left. */
	char *function = str_dup(row_frame_name(&row)), *module = str_dup(row.module);
	char *label = row_label(&row);
	struct pane *pane = screen_push(screen, &ops, &callers_view);

	if (within.grid)
		where_narrow(&pane->where, within);
	pane_widen(pane, false);
	pane->function = function;
	pane->module = module;
	pane->label = label;
}

static void open_row(struct screen *screen)
{
	struct grid_selection chosen = selection(screen);

	if (!chosen.grid)
		return;
	struct row_info row = grid_row(chosen.grid, chosen.row);

	move(screen, 0);
	if (row.function && strcmp(row.function, "[self]") == 0)
		open_own_source(screen);
	else if (row.function)
		push_function(screen, row, (struct grid_selection){ 0 });
}

bool find_selected_function(const struct screen *screen, struct row_info *row)
{
	const struct pane_ops *from = screen_pane(screen)->ops;
	struct grid_selection chosen = screen_selection(screen);

	*row = chosen.grid ? grid_row(chosen.grid, chosen.row) : (struct row_info){ .cpu = -1 };
	return !screen_grid(screen) || !from->selected_function ||
	       from->selected_function(screen, row);
}

bool can_show_calls(const struct screen *screen)
{
	return find_selected_function(screen, &(struct row_info){ 0 });
}

void show_calls(struct screen *screen, const struct grid *grid, long unused)
{
	bool from_table = screen_pane(screen)->ops->kind == IN_TABLE;
	struct row_info row;

	(void)grid;
	(void)unused;
	if (!need_stacks(screen))
		return;
	find_selected_function(screen, &row);
	if (row.function)
		push_function(screen, row,
			      from_table ? screen_selection(screen) : (struct grid_selection){ 0 });
	else
		screen_tell(screen, UI_NEWS, "Select a function first.");
}

/* Draws a list whose first row has the cursor index `first`, and returns the row below it. */
static int draw_list(struct screen *screen, struct grid *grid, size_t first, int top, int height)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	size_t count = grid_row_count(grid), start = 0;

	if (height < 1)
		return top;
	draw_headings(screen, grid, top++);
	height--;
	if (cursor->index - first < count)
		start = cursor->top = scroll_top(cursor->top, cursor->index - first, count, height);
	for (size_t row = start; row < MIN(count, start + height); row++) {
		struct row_writer out =
			begin_row(screen, top++, (long)(first + row) - (long)cursor->index);

		grid_draw_row(grid, row, NULL, &out);
	}
	return top;
}

static void draw_subject(struct screen *screen, int y)
{
	const struct pane *pane = screen_pane(screen);
	struct row_writer out = writer_at(&screen->canvas, y);
	const char *arrow = canvas_glyph(&screen->canvas, GLYPH_DOWN);
	AUTO_FREE char *name = ellipsize_function(pane->function, writer_room(&out) - 8);

	writer_format(&out, ATTR_KEY, "  %s %s", arrow, name);
	if (pane->module)
		writer_format(&out, ATTR_FAINT, "  %s", pane->module);
}

static void draw(struct screen *screen, int top, int height)
{
	if (draw_if_stackless(screen, top, height))
		return;
	if (!row_count(screen)) {
		draw_emptiness(screen, top, height);
		return;
	}
	/* Each list may have half of the rows, and those that the other does not need. */
	int callers = (int)MIN(grid_row_count(screen_grid(screen)), (size_t)height) + 1;
	int callees = (int)MIN(grid_row_count(callees_of(screen)), (size_t)height) + 1;
	int space = height >= 12, room = height - 1 - 2 * space, end = top + height;

	top = draw_list(screen, screen_grid(screen), 0, top,
			MIN(callers, MAX(room / 2, room - callees))) +
	      space;
	draw_subject(screen, top++);
	draw_list(screen, callees_of(screen), grid_row_count(screen_grid(screen)), top + space,
		  end - top - space);
}

static const struct pane_ops ops = {
	.kind = IN_CALLS,
	.load_size = sizeof(struct calls_load),
	.draw = draw,
	.step = move,
	.open = open_row,
	.prepare = prepare,
	.load = load_rows,
	.show = show,
	.selection = selection,
	.load_deinit = load_deinit,
};
