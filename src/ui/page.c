/* Pages of text over the current place: the help, and a row's explanation. A paragraph that begins
 * with `#` is a heading, and a tab parts a term from its meaning. */
#include <string.h>
#include <sys/param.h>

#include "fit.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "samptop/present/explain.h"
#include "screen.h"

enum { TERM_WIDTH = 20, TEXT_MAX_WIDTH = 110 };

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

static struct page *open_page(struct ui *ui, const char *title)
{
	strlist_deinit(&ui->page.paragraphs);
	ui->page = (struct page){ title };
	ui->overlay = &page_pane;
	return &ui->page;
}

void show_help(struct ui *ui, long unused)
{
	const struct report_summary *summary = place_summary(ui);
	struct strlist *paragraphs = &open_page(ui, "help")->paragraphs;

	(void)unused;
	keys_describe(paragraphs);
	for (size_t i = 0; i < ARRAY_SIZE(legend); i++)
		strlist_add(paragraphs, legend[i]);
	if (summary && summary->plan->notes.count) {
		strlist_add(paragraphs, "");
		strlist_add(paragraphs, "#Notes on this run");
		strlist_extend(paragraphs, &summary->plan->notes);
	}
}

void show_explanation(struct ui *ui, long unused)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };
	struct selection chosen = current_place(ui)->pane->selection(ui);
	size_t row;

	(void)unused;
	if (!chosen.grid) {
		ui_tell(ui, UI_NEWS, "Select a row with samples first.");
		return;
	}
	const struct report *report = grid_source(chosen.grid, chosen.row, &row);
	struct row_info info = report_row(report, row);
	struct strlist *paragraphs = &open_page(ui, "explanation")->paragraphs;
	AUTO_FREE char *name = row_full_name(&info);

	strlist_format(paragraphs, "#%s", name);
	if (chosen.grid->diff && report == chosen.grid->report)
		strlist_add(&parts, "These numbers are of this window (New), not of the baseline.");
	else if (chosen.grid->diff)
		strlist_add(&parts,
			    "This window has no such row: these are the numbers of the baseline.");
	explain_row(report, row, &parts);
	strlist_extend(&parts, &report_summary(report)->plan->notes);
	for (size_t i = 0; i < parts.count; i++) {
		strlist_add(paragraphs, "");
		strlist_add(paragraphs, parts.items[i]);
	}
}

/* Draws the lines that fall within `height` rows, given the paragraph's first row, and returns
 * how many it has. */
static int draw_paragraph(struct ui *ui, const char *text, int row, int top, int height)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	const char *tab = strchr(text, '\t');
	int indent = tab ? TERM_WIDTH + 1 : 1;
	bool heading = *text == '#';

	text_wrap(tab ? tab + 1 : text + heading,
		  MIN(ui->canvas.width, TEXT_MAX_WIDTH) - indent - 1, &lines);
	for (int i = MAX(-row, 0); i < MIN((int)lines.count, height - row); i++) {
		struct pen pen = pen_at(&ui->canvas, top + row + i),
			   margin = pen_split(&pen, indent);

		if (tab && !i)
			pen_format(&margin, INK_KEY, "  %.*s", (int)(tab - text), text);
		pen_text(&pen, heading ? INK_STRONG : INK_PLAIN, lines.items[i]);
	}
	return (int)lines.count;
}

/* Returns the page's length in rows. */
static size_t draw_paragraphs(struct ui *ui, int top, int height)
{
	int rows = 0;

	for (size_t i = 0; i < ui->page.paragraphs.count; i++)
		rows += draw_paragraph(ui, ui->page.paragraphs.items[i], rows - (int)ui->page.top,
				       top, height);
	return rows;
}

static void draw(struct ui *ui, int top, int height)
{
	size_t rows = draw_paragraphs(ui, top, 0);
	struct pen pen = pen_at(&ui->canvas, top + --height);

	ui->page.top = MIN(ui->page.top, rows - MIN(rows, (size_t)height));
	draw_paragraphs(ui, top, height);
	if (ui->page.top + height < rows) {
		pen_format(&pen, INK_NOTICE, " %s %zu more lines",
			   canvas_glyph(&ui->canvas, GLYPH_DOWN), rows - ui->page.top - height);
	}
}

static void move(struct ui *ui, long step)
{
	ui->page.top = fit_step(ui->page.top, step, STEP_ALL);
}

const struct pane page_pane = { IN_PAGE, draw, move, go_back };
