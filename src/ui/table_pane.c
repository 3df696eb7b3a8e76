#include "table_pane.h"

#include <string.h>

#include "detail_query.h"
#include "kernel_keys.h"
#include "pane_draw.h"
#include "source_pane.h"

struct table_pane {
	struct pane pane;
	/* Those that are done, and those that the worker has. Each may be NULL. */
	struct detail_query *detail, *next_detail;
	struct trend *trend, *next_trend;
	/* The trend is of another window, and is kept only for its steps. */
	bool trend_hidden;
};

static struct table_pane *own_pane(const struct screen *screen)
{
	return (struct table_pane *)screen_pane(screen);
}

static void prepare(struct screen *screen, struct view_load *load)
{
	struct query *query = &load->base.query;

	if (query->keys & BY_FUNCTION && load->spec.view != &kernel_view)
		query->keys |= screen->options.keys & BY_INLINED;
	query->totals = !load->baseline && query->keys & BY_FUNCTION;
	query->by_name = load->baseline;
	load->spec.totals = query->totals;
	load->spec.trends = true;
	/* All of a sought function's running time may be in the libraries that it calls. */
	load->spec.without_callers =
		!query->search && !(screen_pane(screen)->sought && query->time != TIME_WAITING);
}

/* The first if there is none. */
static size_t find_function(const struct grid *grid, const char *function)
{
	for (size_t row = 0; function && row < grid_row_count(grid); row++) {
		const char *name = grid_row(grid, row).function;

		if (name && strcmp(name, function) == 0)
			return row;
	}
	return 0;
}

static void show(struct screen *screen)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	const struct grid *grid = screen_grid(screen);
	size_t row = cursor->pinned ? grid_find(grid, cursor->identity)
				    : find_function(grid, screen_pane(screen)->sought);

	cursor->index = scroll_step(row == SIZE_MAX ? cursor->index : row, 0, grid_row_count(grid));
}

static struct grid_selection selection(const struct screen *screen)
{
	const struct grid *grid = screen_grid(screen);

	return (struct grid_selection){ grid_row_count(grid) ? grid : NULL,
					screen_pane(screen)->cursor.index };
}

static void outdate(struct screen *screen, enum view_change change)
{
	struct table_pane *own = own_pane(screen);

	worker_discard(screen->worker, TAKE(own->detail));
	worker_discard(screen->worker, TAKE(own->next_detail));
	worker_discard(screen->worker, TAKE(own->next_trend));
	own->trend_hidden |= change >= CHANGED_TIME;
	if (change == CHANGED_ROWS)
		worker_discard(screen->worker, TAKE(own->trend));
}

/* That of the selected row, perhaps from before the last refresh; or NULL. */
static const struct detail_query *selected_detail(const struct screen *screen)
{
	const struct detail_query *detail = own_pane(screen)->detail;
	struct grid_selection chosen = selection(screen);

	return detail && chosen.grid &&
			       detail->identity == grid_row_identity(chosen.grid, chosen.row)
		       ? detail
		       : NULL;
}

static void update_detail(struct screen *screen, struct table_pane *own)
{
	struct grid_selection chosen = selection(screen);

	if (!chosen.grid || (own->pane.view->keys & BY_LINE && !screen->options.time)) {
		worker_discard(screen->worker, TAKE(own->next_detail));
		return;
	}
	struct row_info row = grid_row(chosen.grid, chosen.row);

	if (own->next_detail && own->next_detail->identity != row.identity)
		worker_discard(screen->worker, TAKE(own->next_detail));
	if (own->next_detail && worker_job_is_done(&own->next_detail->base.job)) {
		worker_discard(screen->worker, own->detail);
		own->detail = TAKE(own->next_detail);
		screen->dirty = true;
		if (row.module)
			screen_ask_for_lines(screen, &own->detail->base, row.module);
	}
	const struct detail_query *detail = selected_detail(screen);

	if (own->next_detail ||
	    (detail && span_equal(detail->base.query.span, screen_span(screen)) &&
	     !query_job_has_new_lines(&detail->base)))
		return;
	own->next_detail = detail_query_new(screen->load, chosen.row, detail);
	worker_start(screen->worker, &own->next_detail->base.job);
}

static bool has_room_for_trend(struct screen *screen, struct grid *grid)
{
	grid_fit(grid, screen->canvas.width - 1);
	vec_each (field, &grid->fields)
		if (field->kind == FIELD_TREND && field->width)
			return true;
	return false;
}

static void update_trend(struct screen *screen, struct table_pane *own)
{
	struct grid *grid = screen_grid(screen);

	if (own->next_trend && worker_job_is_done(&own->next_trend->base.job)) {
		trend_inherit(own->next_trend, own->trend);
		worker_discard(screen->worker, own->trend);
		own->trend = TAKE(own->next_trend);
		own->trend_hidden = false;
		screen->dirty = true;
	}
	if (own->next_trend)
		return;
	const struct report_summary *summary = report_summary(grid->report);
	/* Earlier steps may have had another reference, but all have a running time or none has. */
	AUTO_FREE char *column = grid->event == &summary->events[summary->reference] &&
						 summary->time == TIME_RUNNING &&
						 plan_has_timer(summary->plan)
					 ? str_dup("%CPU")
					 : str_format("Estimate[%s]", grid->event->name);

	if (own->trend && strcmp(own->trend->column, column) != 0)
		worker_discard(screen->worker, TAKE(own->trend));
	if (own->trend && !own->trend_hidden &&
	    span_equal(own->trend->base.query.span, screen_span(screen)))
		return;
	if (!has_room_for_trend(screen, grid)) {
		worker_discard(screen->worker, TAKE(own->trend));
		return;
	}
	own->next_trend = trend_new(screen->timeline, &screen->load->base.query, column,
				    &screen->window, own->trend);
	worker_start(screen->worker, &own->next_trend->base.job);
}

static bool update(struct screen *screen, uint64_t *cpu_ns)
{
	struct table_pane *own = own_pane(screen);

	update_detail(screen, own);
	update_trend(screen, own);
	*cpu_ns += (own->detail ? own->detail->base.job.cpu_ns : 0) +
		   (own->trend ? own->trend->base.job.cpu_ns : 0);
	return own->next_detail || own->next_trend;
}

/* A row that is no function stands for its hottest. */
static bool selected_function(const struct screen *screen, struct row_info *row)
{
	const struct detail_query *detail = selected_detail(screen);

	if (row->function || !selection(screen).grid || screen_pane(screen)->view->keys & BY_LINE)
		return true;
	if (detail) {
		row->function = detail->function;
		row->module = detail->module;
	}
	return detail;
}

static char *aside(const struct screen *screen, const char *module)
{
	const struct detail_query *detail = selected_detail(screen);

	return str_dup(detail && detail->text ? detail->text : module);
}

static const struct row_detail *row_detail(const struct screen *screen)
{
	return selected_detail(screen) ? &selected_detail(screen)->found : NULL;
}

static void move(struct screen *screen, long step)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	const struct grid *grid = screen_grid(screen);

	if (!grid_row_count(grid))
		return;
	cursor->index = scroll_step(cursor->index, step, grid_row_count(grid));
	cursor->identity = grid_row_identity(grid, cursor->index);
	/* Home hands the cursor back to whichever row is first. */
	cursor->pinned = step != -STEP_ALL || screen_pane(screen)->sought;
}

bool table_opens_kernel(const struct screen *screen)
{
	return screen_pane(screen)->ops == &table_pane_ops && selection_is_kernel_heavy(screen) &&
	       !(screen->load->base.query.keys & (BY_LINE | BY_INLINED));
}

static void open_row(struct screen *screen)
{
	struct grid_selection chosen = selection(screen);
	const struct table_view *view = screen_pane(screen)->view;

	if (!chosen.grid)
		return;
	struct row_info row = grid_row(chosen.grid, chosen.row);
	char below = row.idle ? view->key : view->below;

	move(screen, 0);
	if (below)
		pane_narrow(screen_push_table(screen, view_for_key(below)), chosen);
	else if (view == &kernel_view)
		open_own_source(screen);
	else if (table_opens_kernel(screen))
		open_kernel(screen, &row, chosen);
	else
		open_source(screen, chosen);
}

static void draw(struct screen *screen, int top, int height)
{
	struct table_pane *own = own_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;
	struct grid *grid = screen_grid(screen);
	size_t count = grid_row_count(grid);

	if (height > 1) {
		draw_headings(screen, grid, top++);
		height--;
	} else {
		grid_fit(grid, screen->canvas.width - 1);
	}
	if (!count)
		draw_emptiness(screen, top, height);
	cursor->top = scroll_top(cursor->top, cursor->index, count, height);
	size_t end = MIN(count, cursor->top + height);

	for (size_t row = cursor->top; row < end; row++) {
		struct row_writer out = begin_row(screen, top++, (long)row - (long)cursor->index);

		grid_draw_row(grid, row, own->trend_hidden ? NULL : own->trend, &out);
	}
}

const struct pane_ops table_pane_ops = {
	.kind = IN_TABLE,
	.pane_size = sizeof(struct table_pane),
	.draw = draw,
	.step = move,
	.open = open_row,
	.prepare = prepare,
	.load = view_load_grid,
	.show = show,
	.selection = selection,
	.update = update,
	.outdate = outdate,
	.selected_function = selected_function,
	.aside = aside,
	.detail = row_detail,
};
