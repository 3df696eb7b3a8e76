/* A function between its callers and its callees. One cursor runs over both lists. */
#include <string.h>
#include <sys/param.h>

#include "fit.h"
#include "samptop/base/ellipsize.h"
#include "screen.h"

/* A function may be both caller and callee, so the cursor tells them apart. */
#define CALLEE_BIT UINT64_C(1)

static size_t row_count(const struct ui *ui)
{
	return grid_row_count(&ui->grid) + grid_row_count(&ui->callees);
}

static struct selection selection(const struct ui *ui)
{
	size_t index = current_place(ui)->cursor.index, callers = grid_row_count(&ui->grid);

	if (index >= row_count(ui))
		return (struct selection){ 0 };
	return index < callers ? (struct selection){ &ui->grid, index }
			       : (struct selection){ &ui->callees, index - callers };
}

static void follow_row(struct ui *ui)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	size_t caller = grid_find(&ui->grid, cursor->identity);
	size_t callee = grid_find(&ui->callees, cursor->identity ^ CALLEE_BIT);

	if (cursor->pinned && caller != SIZE_MAX)
		cursor->index = caller;
	else if (cursor->pinned && callee != SIZE_MAX)
		cursor->index = grid_row_count(&ui->grid) + callee;
	cursor->index = fit_step(cursor->index, 0, row_count(ui));
}

static void arrange(struct ui *ui)
{
	struct grid_spec spec = place_spec(ui);

	spec.calls = true;
	grid_arrange(&ui->grid, &spec);
	spec.view = &callees_view;
	grid_arrange(&ui->callees, &spec);
	follow_row(ui);
}

static void load(struct ui *ui)
{
	const struct place *place = current_place(ui);
	struct query query = place_query(ui);

	if (!window_has_stacks(ui)) {
		load_without_stacks(ui);
		return;
	}
	ui->grid.report = calls_report(ui->timeline, &query, place->function, place->module,
				       CALLS_CALLERS, &ui->failure);
	ui->callees.report = calls_report(ui->timeline, &query, place->function, place->module,
					  CALLS_CALLEES, NULL);
	arrange(ui);
}

static void move(struct ui *ui, long step)
{
	struct cursor *cursor = &current_place(ui)->cursor;

	cursor->index = fit_step(cursor->index, step, row_count(ui));
	struct selection chosen = selection(ui);

	if (!chosen.grid)
		return;
	cursor->identity = grid_row(chosen.grid, chosen.row).identity ^
			   (chosen.grid == &ui->callees ? CALLEE_BIT : 0);
	cursor->pinned = true;
}

/* Keeps the task or CPU of the row `within`, if there is one. The names may belong to what is
 * loaded. */
static struct place *push_function(struct ui *ui, const struct pane *pane, const char *function,
				   const char *module, const struct selection *within)
{
	struct place *place =
		place_push(ui, pane, pane == &calls_pane ? &callers_view : &source_view);
	struct row_info named = { .cpu = -1 };

	if (within) {
		narrow_conditions(&place->where, *within);
		named = grid_row(within->grid, within->row);
	}
	named.function = function;
	place_widen(place, false);
	place->function = str_dup(function);
	place->module = str_dup(module);
	place->label = row_label(&named);
	place_reset(ui);
	return place;
}

static void open_own_source(struct ui *ui)
{
	const struct place *from = current_place(ui);
	struct place *place = push_function(ui, &source_pane, from->function, from->module, NULL);

	free(TAKE(place->label));
	strlist_format(&place->where, "Function=%s", place->function);
	if (place->module)
		strlist_format(&place->where, "Module=%s", place->module);
}

static void open_row(struct ui *ui, long unused)
{
	struct selection chosen = selection(ui);

	(void)unused;
	if (!chosen.grid)
		return;
	struct row_info row = grid_row(chosen.grid, chosen.row);

	move(ui, 0);
	if (row.function && strcmp(row.function, "[self]") == 0)
		open_own_source(ui);
	else if (row.function)
		push_function(ui, &calls_pane, row.function, row.module, NULL);
}

void show_calls(struct ui *ui, long unused)
{
	const struct place *place = current_place(ui);
	struct selection chosen = place->pane->selection(ui);
	struct row_info row = { .function = place->function, .module = place->module };

	(void)unused;
	if (!need_stacks(ui))
		return;
	if (chosen.grid)
		row = grid_row(chosen.grid, chosen.row);
	if (chosen.grid && !row.function && place->pane == &table_pane) {
		hottest_load(ui);
		row = (struct row_info){ .function = ui->hottest.function,
					 .module = ui->hottest.module };
	}
	if (row.function && (place->pane == &source_pane ||
			     (chosen.grid && (place->pane != &flame_pane || place->cursor.index))))
		push_function(ui, &calls_pane, row.function, row.module,
			      place->pane == &table_pane ? &chosen : NULL);
	else
		ui_tell(ui, UI_NEWS, "Select a function first.");
}

/* Draws a list whose first row has the cursor index `first`, and returns the row below it. */
static int draw_list(struct ui *ui, struct grid *grid, size_t first, int top, int height)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	size_t count = grid_row_count(grid), start = 0;

	if (height < 1)
		return top;
	draw_headings(ui, grid, top++);
	height--;
	if (cursor->index - first < count)
		start = cursor->top = fit_scroll(cursor->top, cursor->index - first, count, height);
	for (size_t row = start; row < MIN(count, start + height); row++) {
		struct pen pen = begin_row(ui, top++, (long)(first + row) - (long)cursor->index);

		grid_draw_row(grid, row, NULL, &pen);
	}
	return top;
}

static void draw_subject(struct ui *ui, int y)
{
	const struct place *place = current_place(ui);
	struct pen pen = pen_at(&ui->canvas, y);
	const char *arrow = canvas_glyph(&ui->canvas, GLYPH_DOWN);
	AUTO_FREE char *name = ellipsize_function(place->function, pen_room(&pen) - 8);

	pen_format(&pen, INK_KEY, "  %s %s", arrow, name);
	if (place->module)
		pen_format(&pen, INK_FAINT, "  %s", place->module);
}

static void draw(struct ui *ui, int top, int height)
{
	if (!draw_unless_stackless(ui, top, height))
		return;
	if (!row_count(ui)) {
		draw_emptiness(ui, top, height);
		return;
	}
	/* Each list may have half of the rows, and those that the other does not need. */
	int callers = (int)MIN(grid_row_count(&ui->grid), (size_t)height) + 1;
	int callees = (int)MIN(grid_row_count(&ui->callees), (size_t)height) + 1;
	int space = height >= 12, room = height - 1 - 2 * space, end = top + height;

	top = draw_list(ui, &ui->grid, 0, top, MIN(callers, MAX(room / 2, room - callees))) + space;
	draw_subject(ui, top++);
	draw_list(ui, &ui->callees, grid_row_count(&ui->grid), top + space, end - top - space);
}

const struct pane calls_pane = { IN_CALLS, draw, move, open_row, load, arrange, selection };
