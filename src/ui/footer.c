/* The rows below the pane: the list of views, the selected row in detail or a message, and the key
 * bar or prompt. They are drawn from the bottom up, and take more rows only when they need them. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "samptop/present/explain.h"
#include "screen.h"

enum { DETAIL_ROWS = 2 };
enum { NAME_MAX_ROWS = 3, EXPLANATION_MAX_ROWS = 2, ADVICE_MAX_ROWS = 2, MESSAGE_MAX_ROWS = 8 };
/* What the pane keeps, unless a message needs it. */
enum { PANE_LEAST_ROWS = 5 };

struct footer {
	const struct canvas *canvas;
	/* The highest row drawn so far, and the highest that may be. */
	int y, limit;
};

/* Draws a paragraph above the others, and returns a pen after its end. */
static struct pen add_text(struct footer *footer, enum ink ink, const char *text, int most_rows,
			   int width)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	struct pen pen = { footer->canvas };

	text_wrap(text, width, &lines);
	int rows = MAX(MIN(MIN((int)lines.count, most_rows), footer->y - footer->limit), 0);

	footer->y -= rows;
	for (int i = 0; i < rows; i++) {
		pen = pen_at(footer->canvas, footer->y + i);
		if (i == rows - 1 && rows < (int)lines.count &&
		    pen.end - text_width(lines.items[i]) < 2)
			pen_right(&pen, ink, "..");
		pen_text(&pen, ink, lines.items[i]);
	}
	if (rows < (int)lines.count)
		pen_text(&pen, ink, "..");
	return pen;
}

static void add_paragraph(struct footer *footer, enum ink ink, const char *text, int most_rows)
{
	if (text)
		add_text(footer, ink, text, most_rows, footer->canvas->width);
}

static char *explain_change(const struct grid *grid, size_t row)
{
	/* A comparison's first fields are Old, New, Delta and Change. */
	const struct field *fields = grid->fields.items;
	struct value old_value = grid_value(grid, row, &fields[DIFF_OLD]);
	struct value new_value = grid_value(grid, row, &fields[DIFF_NEW]);
	struct value delta = grid_value(grid, row, &fields[DIFF_DELTA]);
	enum number_style style = fields->column.ratio >= 0 ? STYLE_RATIO : STYLE_SI;
	char before[TEXT_NUMBER_SIZE], after[TEXT_NUMBER_SIZE];
	const char *verdict =
		delta.number > 0 ? "a rise beyond the noise" : "a fall beyond the noise";

	if (isnan(delta.number))
		verdict = "the change is unknown";
	else if (delta.marks & VALUE_NOISE || delta.number == 0)
		verdict = "no change beyond the noise";
	return str_format("%s in the baseline, %s in this window: %s",
			  value_format(before, &old_value, style),
			  value_format(after, &new_value, style), verdict);
}

static char *explain_selection(struct selection chosen)
{
	const struct field *field = &chosen.grid->fields.items[chosen.grid->sorted];

	if (chosen.grid->diff)
		return explain_change(chosen.grid, chosen.row);
	if (field->name)
		field = chosen.grid->fields.items;
	return explain_cell(chosen.grid->report, chosen.row, &field->column);
}

/* What stands to the right of the row's name. */
static char *whereabouts(const struct ui *ui, const struct row_info *row, int width)
{
	if (row->file)
		return row_line_text(row, width);
	if (current_place(ui)->pane == &table_pane && ui->hottest.identity == row->identity &&
	    ui->hottest.text)
		return str_dup(ui->hottest.text);
	bool says_more =
		row->function && row->module && !text_starts_with(row->function, row->module);

	AUTO_FREE char *module = ellipsize_middle(says_more ? row->module : "", width);

	if (current_place(ui)->pane == &flame_pane)
		return str_format("%s  %.1f%% of all", module, flame_selected_percent(ui));
	return TAKE(module);
}

static void add_detail(struct footer *footer, const struct ui *ui, struct selection chosen)
{
	struct row_info row = grid_row(chosen.grid, chosen.row);
	int width = footer->canvas->width;
	AUTO_FREE char *explanation = explain_selection(chosen), *name = row_full_name(&row);
	AUTO_FREE char *aside = whereabouts(ui, &row, width / 2);
	int name_width = MAX(width - (int)text_width(aside) - 2, width / 2);
	AUTO_FREE char *folded = ellipsize_function(name, name_width * NAME_MAX_ROWS * 9 / 10);

	if (!row.advice && !row.module && place_query(ui).keys & (BY_FUNCTION | BY_MODULE) &&
	    current_place(ui)->pane == &table_pane)
		row.advice = "No mapping is known for these samples: the task exited, or mapped "
			     "other code, before it could be read.";
	add_paragraph(footer, INK_NOTICE, row.advice, ADVICE_MAX_ROWS);
	add_paragraph(footer, INK_PLAIN, explanation, EXPLANATION_MAX_ROWS);
	struct pen pen = add_text(footer, INK_STRONG, folded, NAME_MAX_ROWS, name_width);

	pen_right(&pen, INK_ACCENT, aside);
}

static void draw_views(struct ui *ui, int y)
{
	const char *rule = canvas_glyph(&ui->canvas, GLYPH_RULE);
	struct pen pen = pen_at(&ui->canvas, y);
	const struct view *view;

	for (size_t i = 0; !ui->overlay && (view = view_at(i)); i++) {
		bool current = view == current_place(ui)->view;
		int x = pen.x;

		if (pen_room(&pen) < (int)strlen(view->name) + 2)
			break;
		pen_format(&pen, INK_FAINT, "%s%s", rule, rule);
		pen_format(&pen, current ? INK_SORTED : INK_KEY, "%c", view->name[0]);
		pen_text(&pen, current ? INK_SORTED : INK_PLAIN, view->name + 1);
		add_hotspot(ui, &pen, x, show_view, view->name[0]);
	}
	pen_fill(&pen, INK_FAINT, rule);
}

/* Says whether there is a message. */
static bool add_messages(struct footer *footer, struct messages *messages)
{
	pthread_mutex_lock(&messages->lock);
	bool any = messages->text;

	add_paragraph(footer, messages->tone == UI_PROBLEM ? INK_BAD : INK_GOOD, messages->text,
		      MESSAGE_MAX_ROWS);
	add_paragraph(footer, INK_NOTICE, messages->progress, 1);
	pthread_mutex_unlock(&messages->lock);
	return any;
}

int footer_draw(struct ui *ui, int top)
{
	struct footer footer = { &ui->canvas, ui->canvas.height, top + 1 };
	struct selection chosen =
		ui->overlay ? (struct selection){ 0 } : active_pane(ui)->selection(ui);
	AUTO_FREE char *hint = prompt_hint(ui), *advice = ui->overlay ? NULL : stack_advice(ui);

	if (footer.y > footer.limit && ui->prompt.kind)
		prompt_draw(ui, --footer.y);
	else if (footer.y > footer.limit + 1)
		keys_draw_bar(ui, --footer.y);
	int usual_top = footer.y - (ui->overlay == &page_pane ? 0 : DETAIL_ROWS);
	bool has_message = add_messages(&footer, &ui->messages);

	footer.limit = top + PANE_LEAST_ROWS + 1;
	if (!has_message && hint)
		add_paragraph(&footer, INK_PLAIN, hint, NAME_MAX_ROWS);
	else if (!has_message && chosen.grid)
		add_detail(&footer, ui, chosen);
	if (!has_message && active_pane(ui)->context & (IN_CALLS | IN_FLAME))
		add_paragraph(&footer, INK_NOTICE, advice, ADVICE_MAX_ROWS);
	if (usual_top >= footer.limit)
		footer.y = MIN(footer.y, usual_top);
	if (footer.y >= footer.limit)
		draw_views(ui, --footer.y);
	return footer.y;
}
