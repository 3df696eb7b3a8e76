/* How many rows the table loads: the busiest where they will do, and else all. */
#include <string.h>

#include "screen.h"

/* After the busiest rows were too few, so many loads go straight for all. */
enum { WHOLE_LOADS = 30 };

static size_t rows_left_out(const struct ui *ui)
{
	return ui->grid.report ? report_summary(ui->grid.report)->rows_left_out : 0;
}

/* How many of the busiest rows serve the screen, or a page down; 0 if it takes all rows. A window
 * that stands still has all, since it may have left history by the time they are wanted. */
static unsigned rows_needed(const struct ui *ui)
{
	if (!ui->options.live || !ui->window.following || ui->baseline || ui->sorting.reverse ||
	    (ui->sorting.id && strcmp(ui->sorting.id, TIME_TITLE) != 0) ||
	    current_place(ui)->whole_loads)
		return 0;
	return (unsigned)current_place(ui)->cursor.index + (unsigned)ui->canvas.height;
}

bool table_lacks_rows(const struct ui *ui)
{
	unsigned needed = rows_needed(ui);

	return rows_left_out(ui) && (!needed || report_row_count(ui->grid.report) < needed);
}

static bool lacks_cursor_row(const struct ui *ui)
{
	const struct cursor *cursor = &current_place(ui)->cursor;

	if (!cursor->pinned || !rows_left_out(ui))
		return false;
	for (size_t row = 0; row < report_row_count(ui->grid.report); row++)
		if (report_row_identity(ui->grid.report, row) == cursor->identity)
			return false;
	return true;
}

void table_load_report(struct ui *ui, struct query query)
{
	struct place *place = current_place(ui);

	query.busiest = rows_needed(ui);
	ui->grid.report = report_new(ui->timeline, &query, &ui->failure);
	place->whole_loads -= place->whole_loads > 0;
	if (!table_lacks_rows(ui) && !lacks_cursor_row(ui))
		return;
	place->whole_loads = WHOLE_LOADS;
	report_free(ui->grid.report);
	table_load_report(ui, query);
}

void table_load_all_rows(struct ui *ui)
{
	current_place(ui)->whole_loads = WHOLE_LOADS;
	place_freshen(ui);
}

size_t table_whole_row_count(const struct ui *ui)
{
	return report_row_count(ui->grid.report) + rows_left_out(ui);
}
