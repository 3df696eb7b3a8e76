#include "page_pane.h"

#include <string.h>

#include "samptop/base/wrap.h"
#include "samptop/present/explain.h"

enum { TERM_WIDTH = 20, TEXT_MAX_WIDTH = 110 };

struct page_pane {
	struct pane pane;
	struct strlist paragraphs;
	size_t top;
};

static const struct pane_ops ops;

static const char *const legend[] = {
	"#Columns",
	"%CPU\tRunning time, in percent of one CPU",
	"Samples\tSamples taken of the event named above the table. Sort by another event to change it",
	"Events\tSamples times the events that each one stands for",
	"%Total\tShare of that event in the whole window",
	"Total\tWith call stacks: the estimate, callees included. Sort by it, and ratios include them too",
	"Coverage\tWhere events take turns: how much of the row's time was watched",
	"Estimate\tThe events in all of that time; so is each column that is named after an event",
	"95%\tThe estimate's margin, at 95% confidence",
	"Trend\tThe row's rate over the last 20 s, or over a longer window",
	"",
	"#Marks",
	"4.60!\tOver the ratio's threshold",
	"~1.0\tToo few samples to trust",
	"~\tToo few samples for a ratio to mean anything; x shows it all the same",
	"+3.0%?\tA change that is inside the noise",
	"1.20*\tThe ratio's events were not measured together",
	"-\tUnknown, which is not zero",
	"name*4\tFour threads of one name",
	"[k]\tA kernel function",
};

static const struct explain_hints hints = {
	.open_row = "Enter shows where in this row the time goes.",
	.open_function = "Enter shows its source lines, and g its callers.",
	.charge_kernel = "K charges kernel time to the user function that caused it.",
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

	strlist_extend(paragraphs, keys);
	for (size_t i = 0; i < ARRAY_SIZE(legend); i++)
		strlist_add(paragraphs, legend[i]);
	if (plan && plan->notes.count) {
		strlist_add(paragraphs, "");
		strlist_add(paragraphs, "#Notes on this run");
		strlist_extend(paragraphs, &plan->notes);
	}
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
	AUTO_FREE char *name = row_full_name(&info);

	strlist_format(paragraphs, "#%s", name);
	if (chosen.grid->diff && report == chosen.grid->report)
		strlist_add(&parts, "These numbers are of this window (New), not of the baseline.");
	else if (chosen.grid->diff)
		strlist_add(&parts,
			    "This window has no such row: these are the numbers of the baseline.");
	explain_row(report, row, &hints, &parts);
	strlist_extend(&parts, &report_summary(report)->plan->notes);
	for (size_t i = 0; i < parts.count; i++) {
		strlist_add(paragraphs, "");
		strlist_add(paragraphs, parts.items[i]);
	}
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

/* Returns the page's length in rows. */
static size_t draw_paragraphs(struct screen *screen, int top, int height)
{
	int rows = 0;

	for (size_t i = 0; i < own_pane(screen)->paragraphs.count; i++)
		rows += draw_paragraph(screen, own_pane(screen)->paragraphs.items[i],
				       rows - (int)own_pane(screen)->top, top, height);
	return rows;
}

static void draw(struct screen *screen, int top, int height)
{
	size_t rows = draw_paragraphs(screen, top, 0);
	struct row_writer out = writer_at(&screen->canvas, top + --height);

	own_pane(screen)->top = MIN(own_pane(screen)->top, rows - MIN(rows, (size_t)height));
	draw_paragraphs(screen, top, height);
	if (own_pane(screen)->top + height < rows) {
		writer_format(&out, ATTR_NOTICE, " %s %zu more lines",
			      canvas_glyph(&screen->canvas, GLYPH_DOWN),
			      rows - own_pane(screen)->top - height);
	}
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
