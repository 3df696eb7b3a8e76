/* The table: a row per key of the current view. */
#include <sys/param.h>

#include "fit.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "screen.h"

static void follow_row(struct ui *ui)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	size_t row = cursor->pinned ? grid_find(&ui->grid, cursor->identity) : 0;

	cursor->index =
		fit_step(row == SIZE_MAX ? cursor->index : row, 0, grid_row_count(&ui->grid));
}

static void load_old_report(struct ui *ui, struct query query)
{
	if (ui->old_report && !report_summary(ui->old_report)->lines_pending)
		return;
	query.span = SPAN_ALL;
	report_free(ui->old_report);
	ui->old_report = report_new(&ui->baseline->timeline, &query, NULL);
}

static void arrange(struct ui *ui)
{
	struct grid_spec spec = place_spec(ui);

	spec.trends = ui->grid.report &&
		      trend_is_affordable(&ui->window, report_row_count(ui->grid.report));
	grid_arrange(&ui->grid, &spec);
	if (ui->options.live && ui->grid.fields.count && !ui->grid.diff && !ui->grid.reordered)
		seating_restore(&ui->seating, ui->grid.report, &ui->grid.samples);
	follow_row(ui);
}

static void load(struct ui *ui)
{
	struct query query = place_query(ui);

	ui->grid.report = report_new(ui->timeline, &query, &ui->failure);
	if (ui->baseline)
		load_old_report(ui, query);
	if (ui->grid.report && ui->old_report)
		ui->grid.diff = diff_new(ui->old_report, ui->grid.report, place_compares_rates(ui));
	arrange(ui);
	trend_aim(&ui->trend, &ui->window);
}

static struct selection selection(const struct ui *ui)
{
	return (struct selection){ grid_row_count(&ui->grid) ? &ui->grid : NULL,
				   current_place(ui)->cursor.index };
}

static void move(struct ui *ui, long step)
{
	struct cursor *cursor = &current_place(ui)->cursor;

	if (!grid_row_count(&ui->grid))
		return;
	cursor->index = fit_step(cursor->index, step, grid_row_count(&ui->grid));
	cursor->identity = grid_row(&ui->grid, cursor->index).identity;
	/* Home hands the cursor back to whichever row is first. */
	cursor->pinned = step != -STEP_ALL;
}

static void open_row(struct ui *ui, long unused)
{
	struct selection chosen = selection(ui);
	char below = current_place(ui)->view->below;

	(void)unused;
	if (!chosen.grid)
		return;
	move(ui, 0);
	if (!below) {
		open_source(ui, chosen);
		return;
	}
	place_push(ui, &table_pane, view_for_key(below));
	place_narrow(ui, chosen);
	place_reset(ui);
}

void draw_headings(struct ui *ui, struct grid *grid, int y)
{
	struct pen pen = pen_at(&ui->canvas, y);

	pen_text(&pen, grid->sorted ? INK_HEADING : INK_SORTED, " ");
	size_t hidden = grid_fit(grid, pen_room(&pen));
	int text_end = 0;

	for (size_t i = 0; i < grid->fields.count; i++) {
		const struct field *field = &grid->fields.items[i];
		int x = pen.x;

		if (!field->width)
			continue;
		grid_draw_heading(grid, i, &pen);
		text_end = x + (int)text_width(field->title) + 3;
		if (field_is_sortable(field))
			add_hotspot(ui, &pen, x, sort_by_field, (long)i);
		ui->trend_shown |= field->kind == FIELD_TREND;
	}
	pen_fill(&pen, INK_HEADING, " ");
	AUTO_FREE char *more = str_format(" %zu more: <> ", hidden);

	pen.x = text_end;
	if (hidden && pen_room(&pen) >= (int)text_width(more))
		pen_right(&pen, INK_HEADING, more);
}

/* A click selects a row, and a click on the selected row opens it. */
static void click_row(struct ui *ui, long step)
{
	(step ? active_pane(ui)->step : active_pane(ui)->open)(ui, step);
}

struct pen begin_row(struct ui *ui, int y, long step)
{
	struct pen pen = pen_at(&ui->canvas, y), whole = pen;

	whole.x = whole.end;
	add_hotspot(ui, &whole, 0, click_row, step);
	if (!step) {
		pen.selected = true;
		whole = pen;
		pen_text(&whole, INK_SELECTED, ">");
		pen_fill(&whole, INK_SELECTED, " ");
	}
	pen_split(&pen, 1);
	return pen;
}

void draw_notice(struct ui *ui, int top, int height, const char *text)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };

	text_wrap(text, ui->canvas.width - 4, &lines);
	top += height > (int)lines.count;
	for (int i = 0; i < MIN((int)lines.count, height); i++) {
		struct pen pen = pen_at(&ui->canvas, top + i);

		pen_format(&pen, INK_PLAIN, "  %s", lines.items[i]);
	}
}

void draw_emptiness(struct ui *ui, int top, int height)
{
	const struct place *place = current_place(ui);
	const char *reason =
		"Nothing ran in this window. + makes it longer, and [ goes back in time.";

	if (ui->failure.kind)
		reason = ui->failure.text;
	else if (!place_summary(ui))
		reason = ui->options.live ? "Sampling..." : "This result has no samples here.";
	else if (place->search)
		reason = "No row matches the filter. Esc clears it.";
	else if (ui->trail.count > 1)
		reason = "This has no samples in this window. Esc goes back, and [ back in time.";
	draw_notice(ui, top, height, reason);
}

static void draw(struct ui *ui, int top, int height)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	size_t count = grid_row_count(&ui->grid);

	if (ui->grid.fields.count && height > 1) {
		draw_headings(ui, &ui->grid, top++);
		height--;
	} else {
		grid_fit(&ui->grid, ui->canvas.width - 1);
	}
	if (!count)
		draw_emptiness(ui, top, height);
	cursor->top = fit_scroll(cursor->top, cursor->index, count, height);
	if (count && !ui->grid.diff)
		seating_remember(&ui->seating, ui->grid.report, cursor->top,
				 MIN(count, cursor->top + height));
	for (size_t row = cursor->top; row < MIN(count, cursor->top + height); row++) {
		struct pen pen = begin_row(ui, top++, (long)row - (long)cursor->index);

		grid_draw_row(&ui->grid, row, &ui->trend, &pen);
	}
}

const struct pane table_pane = { IN_TABLE, draw, move, open_row, load, arrange, selection };
