/* The hottest line of the selected function, or the hottest function of any other row. */
#include "screen.h"

enum { HOTTEST_WIDTH = 30 };

void hottest_clear(struct hottest *hottest)
{
	free(hottest->text);
	free(hottest->function);
	free(hottest->module);
	*hottest = (struct hottest){ 0 };
}

bool hottest_is_due(const struct ui *ui)
{
	const struct place *place = current_place(ui);

	if (place->pane != &table_pane || place->view->keys & BY_LINE || !grid_row_count(&ui->grid))
		return false;
	return !ui->hottest.fresh ||
	       ui->hottest.identity != grid_row(&ui->grid, place->cursor.index).identity;
}

static void read_hottest(struct hottest *hottest, struct report *report, const char *event,
			 bool of_function)
{
	AUTO_FREE char *spelling = str_format("%%Selection[%s]", event);
	struct column share;

	if (!report_row_count(report) || !report_column(report, spelling, &share, NULL))
		return;
	report_sort(report, &share, false);
	struct row_info row = report_row(report, 0);
	double percent = report_value(report, 0, &share).number;

	hottest->function = str_dup(row.function);
	hottest->module = str_dup(row.module);
	if (!(percent > 0) || (of_function && !row.file))
		return;
	AUTO_FREE char *name =
		(of_function ? row_line_text : row_function_text)(&row, HOTTEST_WIDTH);

	hottest->text = str_format("%s %.0f%%", name, percent);
}

void hottest_load(struct ui *ui)
{
	AUTO(strlist_deinit) struct strlist where = { 0 };
	struct selection selection = table_pane.selection(ui);
	struct row_info row = grid_row(selection.grid, selection.row);
	struct query query = { row.function ? BY_LINE | BY_FUNCTION : BY_FUNCTION,
			       window_span(&ui->window), ui->options.kernel, &where, .bare = true };

	strlist_extend(&where, &current_place(ui)->where);
	narrow_conditions(&where, selection);
	struct report *report = report_new(ui->timeline, &query, NULL);

	hottest_clear(&ui->hottest);
	ui->hottest.identity = row.identity;
	ui->hottest.fresh = true;
	if (!report)
		return;
	read_hottest(&ui->hottest, report, ui->grid.event->name, row.function);
	ui->hottest.lines_pending = report_summary(report)->lines_pending;
	if (ui->hottest.lines_pending && row.module)
		place_ask_for_lines(ui, row.module);
	report_free(report);
}
