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
	if (text)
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

static void add_detail(struct footer_rows *footer, const struct screen *screen,
		       struct grid_selection chosen)
{
	struct row_info row = grid_row(chosen.grid, chosen.row);
	int width = footer->canvas->width;

	if (screen_pane(screen)->ops->kind == IN_SOURCE)
		screen_pane(screen)->ops->selected_function(screen, &row);
	AUTO_FREE char *explanation = grid_explain(chosen.grid, chosen.row),
		       *name = row_full_name(&row);
	AUTO_FREE char *aside = aside_text(screen, &row, width / 2);
	int name_width = MAX(width - (int)text_width(aside) - 2, width / 2);
	AUTO_FREE char *shortened = ellipsize_function(name, name_width * NAME_MAX_ROWS * 9 / 10);

	if (!row.advice && !row.module && !row.reason &&
	    screen_pane(screen)->view->keys & (BY_FUNCTION | BY_MODULE) &&
	    screen_pane(screen)->ops->kind == IN_TABLE)
		row.advice = "No mapping is known for these samples: the task exited, or mapped "
			     "other code, before it could be read.";
	add_paragraph(footer, ATTR_NOTICE, row.advice, ADVICE_MAX_ROWS);
	if (screen_pane(screen)->ops->story)
		add_paragraph(footer, row.deadlock ? ATTR_BAD : ATTR_PLAIN,
			      screen_pane(screen)->ops->story(screen), EXPLANATION_MAX_ROWS);
	add_paragraph(footer, ATTR_PLAIN, explanation, EXPLANATION_MAX_ROWS);
	struct row_writer out = add_text(footer, ATTR_STRONG, shortened, NAME_MAX_ROWS, name_width);

	writer_right(&out, ATTR_ACCENT, aside);
}

static void draw_views(struct screen *screen, int y)
{
	const char *rule = canvas_glyph(&screen->canvas, GLYPH_RULE);
	struct row_writer out = writer_at(&screen->canvas, y);
	const struct table_view *view;

	for (size_t i = 0; !screen->overlay && (view = view_at(i)); i++) {
		bool current = view == screen_pane(screen)->view;
		int x = out.x;

		if (writer_room(&out) < (int)strlen(view->name) + 2)
			break;
		writer_format(&out, ATTR_FAINT, "%s%s", rule, rule);
		writer_format(&out, current ? ATTR_SORTED : ATTR_KEY, "%c", view->name[0]);
		writer_text(&out, current ? ATTR_SORTED : ATTR_PLAIN, view->name + 1);
		screen_on_click(screen, &out, x, show_view, view->name[0]);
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
	int usual_top = footer.y - (screen_front(screen)->ops->kind == IN_PAGE ? 0 : DETAIL_ROWS);
	bool has_message = add_messages(&footer, screen->messages);

	footer.limit = top + PANE_LEAST_ROWS + 1;
	if (!has_message && hint)
		add_paragraph(&footer, ATTR_PLAIN, hint, NAME_MAX_ROWS);
	else if (!has_message && chosen.grid)
		add_detail(&footer, screen, chosen);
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
