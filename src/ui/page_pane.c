#include "page_pane.h"

#include <string.h>

#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "samptop/present/explain.h"
#include "samptop/present/legend.h"
#include "samptop/present/meaning.h"

enum { TERM_WIDTH = 20, TEXT_MAX_WIDTH = 110, NAME_MAX_WIDTH = 220, COMMAND_MAX_WIDTH = 160 };

struct page_pane {
	struct pane pane;
	struct strlist paragraphs;
	/* The paragraphs from this one on, if it is not 0, begin a new screen unless all fit. */
	size_t appendix;
	size_t top;
};

static const struct pane_ops ops;

static const char *const marks[] = {
	"#Marks",
	"4.60!\tOver the ratio's threshold",
	"~1.0\tToo few samples to trust",
	"~\tToo few samples for a ratio to mean anything; x shows it all the same",
	"+3.0%?\tA change that is inside the noise",
	"1.20*\tThe ratio's events were not measured together",
	"-\tUnknown, which is not zero",
	"name*4\tFour threads, or processes, of one name",
	"name[812]+3\tThe row's busiest process and its pid, and three more processes",
	"[k]\tA kernel function",
};

static const struct meaning_hints hints = {
	.open_row = "Enter shows where in this row the time goes.",
	.open_function = "Enter shows its hottest lines, a its instructions, and g who calls it.",
	.open_kernel = "Enter shows what the kernel does for it, and g who calls it.",
	.open_callees = "g shows what it calls.",
	.find_cause = "g shows what leads here.",
	.lengthen_window = "For surer figures, lengthen the window with +.",
};

static struct page_pane *own_pane(const struct screen *screen)
{
	return (struct page_pane *)screen->overlay;
}

static struct strlist *open_page(struct screen *screen, const char *title)
{
	screen_set_overlay(screen, pane_new(&ops, NULL));
	screen->overlay->title = title;
	return &own_pane(screen)->paragraphs;
}

static void deinit(struct pane *pane)
{
	strlist_deinit(&((struct page_pane *)pane)->paragraphs);
}

void open_help(struct screen *screen, const struct strlist *keys)
{
	const struct plan *plan = window_plan(&screen->window);
	struct strlist *paragraphs = open_page(screen, "help");
	struct column_help column;

	if (plan && plan->notes.count) {
		strlist_add(paragraphs, "#Notes on this run");
		strlist_extend(paragraphs, &plan->notes);
		strlist_add(paragraphs, "");
	}
	strlist_extend(paragraphs, keys);
	strlist_add(paragraphs, "#Columns");
	for (size_t i = 0; legend_at(i, &column); i++)
		strlist_format(paragraphs, "%s\t%s", column.name, column.help);
	strlist_add(paragraphs, "");
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		strlist_add(paragraphs, marks[i]);
}

static void tell_process(const struct row_detail *detail, struct strlist *paragraphs)
{
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	if (detail->story)
		strlist_format(paragraphs, "%s.", detail->story);
	if (!detail->process)
		return;
	if (detail->other_processes)
		strbuf_format(&text, "Of %zu processes, the busiest is ",
			      detail->other_processes + 1);
	else
		strbuf_add(&text, "The process is ");
	strbuf_add(&text, detail->process);
	if (detail->user)
		strbuf_format(&text, ", run by %s", detail->user);
	AUTO_FREE char *command = row_command_text(&(struct row_info){ .command = detail->command },
						   COMMAND_MAX_WIDTH);

	strlist_format(paragraphs, "%s%s%s", text.data,
		       *command ? ". At its first sample, its command line was: " : ".", command);
}

void show_explanation(struct screen *screen, const struct grid *grid, long unused)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };
	struct grid_selection chosen = screen_selection(screen);
	size_t row;

	(void)grid;
	(void)unused;
	if (!chosen.grid) {
		screen_tell(screen, UI_NEWS, "Select a row with samples first.");
		return;
	}
	const struct report *report = grid_source(chosen.grid, chosen.row, &row);
	struct row_info info = report_row(report, row);
	struct strlist *paragraphs = open_page(screen, "explanation");
	AUTO_FREE char *whole = row_full_name(&info);
	AUTO_FREE char *name = ellipsize_function(whole, NAME_MAX_WIDTH);

	strlist_format(paragraphs, "#%s", name);
	if (chosen.grid->diff && report == chosen.grid->report)
		strlist_add(&parts, "These numbers are of this window (New), not of the baseline.");
	else if (chosen.grid->diff)
		strlist_add(&parts,
			    "This window has no such row: these are the numbers of the baseline.");
	meaning_of_row(report, row, &hints, &parts);
	if (screen_detail(screen))
		tell_process(screen_detail(screen), &parts);
	for (size_t i = 0; i < parts.count; i++) {
		strlist_add(paragraphs, "");
		strlist_add(paragraphs, parts.items[i]);
	}
	strlist_add(paragraphs, "");
	own_pane(screen)->appendix = paragraphs->count;
	strlist_add(paragraphs, "#How this was measured");
	explain_method(report, row, paragraphs);
	strlist_extend(paragraphs, &report_summary(report)->plan->notes);
	if (strcmp(name, whole) != 0)
		strlist_format(paragraphs, "The whole name: %s", whole);
}

/* Draws the lines that fall within `height` rows, given the paragraph's first row, and returns
 * how many it has. */
static int draw_paragraph(struct screen *screen, const char *text, int row, int top, int height)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	const char *tab = strchr(text, '\t');
	int indent = tab ? TERM_WIDTH + 1 : 1;
	bool heading = *text == '#';

	text_wrap(tab ? tab + 1 : text + heading,
		  MIN(screen->canvas.width, TEXT_MAX_WIDTH) - indent - 1, &lines);
	for (int i = MAX(-row, 0); i < MIN((int)lines.count, height - row); i++) {
		struct row_writer out = writer_at(&screen->canvas, top + row + i),
				  margin = writer_split(&out, indent);

		if (tab && !i)
			writer_format(&margin, ATTR_KEY, "  %.*s", (int)(tab - text), text);
		writer_text(&out, heading ? ATTR_STRONG : ATTR_PLAIN, lines.items[i]);
	}
	return (int)lines.count;
}

/* Returns the page's length in rows. The appendix begins no earlier than `appendix_row`. */
static size_t draw_paragraphs(struct screen *screen, int top, int height, int appendix_row)
{
	const struct page_pane *own = own_pane(screen);
	int rows = 0;

	for (size_t i = 0; i < own->paragraphs.count; i++) {
		if (i && i == own->appendix)
			rows = MAX(rows, appendix_row);
		rows += draw_paragraph(screen, own->paragraphs.items[i], rows - (int)own->top, top,
				       height);
	}
	return rows;
}

static void draw(struct screen *screen, int top, int height)
{
	struct page_pane *own = own_pane(screen);
	struct row_writer out = writer_at(&screen->canvas, top + --height);
	const char *arrow = canvas_glyph(&screen->canvas, GLYPH_DOWN);
	int appendix_row = (int)draw_paragraphs(screen, top, 0, 0) > height ? height : 0;
	size_t rows = draw_paragraphs(screen, top, 0, appendix_row);
	size_t last_top = rows - MIN(rows, (size_t)height);

	own->top = MIN(own->top, MAX(last_top, own->appendix ? (size_t)appendix_row : 0));
	screen->page_rows = MAX(height, 1);
	draw_paragraphs(screen, top, height, appendix_row);
	if (own->top < last_top && own->appendix && !own->top)
		writer_format(&out, ATTR_FAINT, " %s Space: how this was measured", arrow);
	else if (own->top < last_top)
		writer_format(&out, ATTR_NOTICE, " %s %zu more lines", arrow, last_top - own->top);
}

static void move(struct screen *screen, long step)
{
	own_pane(screen)->top = scroll_step(own_pane(screen)->top, step, STEP_ALL);
}

static const struct pane_ops ops = {
	.kind = IN_PAGE,
	.pane_size = sizeof(struct page_pane),
	.draw = draw,
	.step = move,
	.deinit = deinit,
};
