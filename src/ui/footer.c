#include "footer.h"

#include <string.h>

#include "bindings.h"
#include "need_stacks.h"
#include "prompt.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "view_keys.h"

enum { DETAIL_ROWS = 2 };
enum { NAME_MAX_ROWS = 3, EXPLANATION_MAX_ROWS = 2, ADVICE_MAX_ROWS = 2, MESSAGE_MAX_ROWS = 8 };
/* What the pane keeps, unless a message needs it. */
enum { PANE_LEAST_ROWS = 5 };
/* With less room, a command line says nothing. */
enum { COMMAND_LEAST_WIDTH = 8 };

struct footer_rows {
	const struct canvas *canvas;
	/* The highest row drawn so far, and the highest that may be. */
	int y, limit;
};

/* Draws a paragraph above the others, and returns a writer after its end. */
static struct row_writer add_text(struct footer_rows *footer, enum text_attr attr, const char *text,
				  int most_rows, int width)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	struct row_writer out = { footer->canvas };

	text_wrap(text, width, &lines);
	int rows = MAX(MIN(MIN((int)lines.count, most_rows), footer->y - footer->limit), 0);

	footer->y -= rows;
	for (int i = 0; i < rows; i++) {
		out = writer_at(footer->canvas, footer->y + i);
		if (i == rows - 1 && rows < (int)lines.count &&
		    out.end - text_width(lines.items[i]) < 2)
			writer_right(&out, attr, "..");
		writer_text(&out, attr, lines.items[i]);
	}
	if (rows < (int)lines.count)
		writer_text(&out, attr, "..");
	return out;
}

static void add_paragraph(struct footer_rows *footer, enum text_attr attr, const char *text,
			  int most_rows)
{
	if (text && most_rows > 0)
		add_text(footer, attr, text, most_rows, footer->canvas->width);
}

/* What stands to the right of the row's name. */
static char *aside_text(const struct screen *screen, const struct row_info *row, int width)
{
	const struct pane_ops *ops = screen_pane(screen)->ops;
	bool says_more =
		row->function && row->module && !text_starts_with(row->function, row->module);

	if (row->file)
		return row_line_text(row, width);
	AUTO_FREE char *module = ellipsize_middle(says_more ? row->module : "", width);

	return ops->aside ? ops->aside(screen, module) : TAKE(module);
}

/* The row's number, and then whose it is as far as the line has room. */
static char *amount_text(struct grid_selection chosen, const struct row_detail *detail, int width)
{
	AUTO_FREE char *amount = grid_explain(chosen.grid, chosen.row);
	struct strbuf text = { 0 };

	strbuf_add(&text, amount);
	if (!detail || !detail->process)
		return strbuf_take(&text);
	strbuf_format(&text, ".  %s", detail->process);
	if (detail->other_processes)
		strbuf_format(&text, "+%zu", detail->other_processes);
	if (detail->user)
		strbuf_format(&text, " %s", detail->user);
	int room = width - (int)text_width(text.data) - 2;
	AUTO_FREE char *command =
		row_command_text(&(struct row_info){ .command = detail->command }, room);

	if (room >= COMMAND_LEAST_WIDTH && *command)
		strbuf_format(&text, "  %s", command);
	else if (room < -2)
		strbuf_truncate(&text, strlen(amount));
	return strbuf_take(&text);
}

/* At most `most` rows, and none of the `kept` that are left for what comes above. */
static int rows_left(const struct footer_rows *footer, int most, int kept)
{
	return MIN(most, footer->y - footer->limit - kept);
}

/* Where rows are short, the name comes first, then a remark, and then the amount. */
static void add_detail(struct footer_rows *footer, const struct screen *screen,
		       struct grid_selection chosen)
{
	struct row_info row = grid_row(chosen.grid, chosen.row);
	int width = footer->canvas->width;

	if (screen_pane(screen)->ops->kind == IN_SOURCE)
		screen_pane(screen)->ops->selected_function(screen, &row);
	const struct row_detail *detail = screen_detail(screen);
	AUTO_FREE char *amount = amount_text(chosen, detail, width), *name = row_full_name(&row);
	AUTO_FREE char *aside = aside_text(screen, &row, width / 2);
	int name_width = MAX(width - (int)text_width(aside) - 2, width / 2);
	int kept = footer->y - footer->limit > DETAIL_ROWS ? DETAIL_ROWS : 1;

	if (!row.advice && !row.module && !row.reason &&
	    screen_pane(screen)->view->keys & (BY_FUNCTION | BY_MODULE) &&
	    screen_pane(screen)->ops->kind == IN_TABLE)
		row.advice = "No mapping is known for these samples: the task exited, or mapped "
			     "other code, before it could be read.";
	const char *story = detail ? detail->story : NULL;

	add_paragraph(footer, ATTR_NOTICE, row.advice,
		      rows_left(footer, ADVICE_MAX_ROWS, kept + (story != NULL)));
	add_paragraph(footer, row.deadlock ? ATTR_BAD : ATTR_PLAIN, story,
		      rows_left(footer, EXPLANATION_MAX_ROWS, kept));
	add_paragraph(footer, ATTR_PLAIN, amount, rows_left(footer, EXPLANATION_MAX_ROWS, 1));
	int name_rows = rows_left(footer, NAME_MAX_ROWS, 0);
	AUTO_FREE char *shortened = ellipsize_function(
		name, name_rows > 1 ? name_width * name_rows * 9 / 10 : name_width);
	struct row_writer out = add_text(footer, ATTR_STRONG, shortened, NAME_MAX_ROWS, name_width);

	writer_right(&out, ATTR_ACCENT, aside);
}

static void draw_view(const struct table_view *view, bool current, struct row_writer *out)
{
	const char *key = strchr(view->name, view->key);

	if (current) {
		writer_format(out, ATTR_KEY, "[%s]", view->name);
		return;
	}
	writer_format(out, ATTR_PLAIN, "%.*s", (int)(key - view->name), view->name);
	writer_format(out, ATTR_KEY, "%c", *key);
	writer_text(out, ATTR_PLAIN, key + 1);
}

static void draw_views(struct screen *screen, int y)
{
	const char *rule = canvas_glyph(&screen->canvas, GLYPH_RULE);
	struct row_writer out = writer_at(&screen->canvas, y);
	const struct table_view *view;

	for (size_t i = 0; !screen->overlay && (view = view_at(i)); i++) {
		int x = out.x;

		if (writer_room(&out) < (int)strlen(view->name) + 3)
			break;
		writer_format(&out, ATTR_FAINT, "%s%s", rule,
			      screen->canvas.width < 90 ? "" : rule);
		draw_view(view, view == screen_pane(screen)->view, &out);
		screen_on_click(screen, &out, x, show_view, view->key);
	}
	writer_fill(&out, ATTR_FAINT, rule);
}

/* Says whether there is a message. */
static bool add_messages(struct footer_rows *footer, struct messages *messages)
{
	AUTO_FREE char *problem = messages_get(messages, UI_PROBLEM);
	AUTO_FREE char *news = messages_get(messages, UI_NEWS);
	AUTO_FREE char *progress = messages_get(messages, UI_PROGRESS);

	add_paragraph(footer, problem ? ATTR_BAD : ATTR_GOOD, problem ? problem : news,
		      MESSAGE_MAX_ROWS);
	add_paragraph(footer, ATTR_NOTICE, progress, 1);
	return problem || news;
}

static bool awaits_inlined_frames(const struct screen *screen)
{
	return screen->options.live && !screen->overlay && screen_summary(screen) &&
	       screen_summary(screen)->lines_pending &&
	       (screen_pane(screen)->ops->kind & IN_STACKS ||
		screen_load(screen)->base.query.keys & BY_INLINED);
}

int footer_draw(struct screen *screen, int top)
{
	struct footer_rows footer = { &screen->canvas, screen->canvas.height, top + 1 };
	struct grid_selection chosen =
		screen->overlay ? (struct grid_selection){ 0 } : screen_selection(screen);
	AUTO_FREE char *hint = screen->prompt ? prompt_hint(screen) : NULL;
	AUTO_FREE char *advice = stack_advice(screen);

	if (footer.y > footer.limit && screen->prompt)
		prompt_draw(screen, --footer.y);
	else if (footer.y > footer.limit + 1)
		bindings_draw_bar(screen, --footer.y);
	int usual_top =
		footer.y -
		(screen_front(screen)->ops->kind & (IN_PAGE | IN_FINDINGS) ? 0 : DETAIL_ROWS);
	bool has_message = add_messages(&footer, screen->messages);

	/* A table keeps five eighths of the screen, beside its headings and the list of views. */
	int least_limit = top + PANE_LEAST_ROWS + 1;

	footer.limit = MAX(least_limit, MIN(usual_top, top + screen->canvas.height * 5 / 8 + 2));
	if (!has_message && hint)
		add_paragraph(&footer, ATTR_PLAIN, hint, NAME_MAX_ROWS);
	else if (!has_message && chosen.grid)
		add_detail(&footer, screen, chosen);
	footer.limit = least_limit;
	if (!has_message && screen_front(screen)->ops->kind & IN_STACKS)
		add_paragraph(&footer, ATTR_NOTICE, advice, ADVICE_MAX_ROWS);
	if (!has_message && awaits_inlined_frames(screen))
		add_paragraph(&footer, ATTR_NOTICE, "Reading inlined functions...", 1);
	if (usual_top >= footer.limit)
		footer.y = MIN(footer.y, usual_top);
	if (footer.y >= footer.limit)
		draw_views(screen, --footer.y);
	return footer.y;
}
