#include "findings_pane.h"

#include <string.h>

#include "findings_loader.h"
#include "pane_draw.h"
#include "samptop/base/wrap.h"

enum { KIND_WIDTH = 10, TEXT_MAX_WIDTH = 120 };

/* While others load, the row stays, so that the table does not jump. */
bool draw_top_finding(struct screen *screen, int y)
{
	const struct findings_load *last = screen->findings.shown;
	struct row_writer out = writer_at(&screen->canvas, y);

	if (!last || !last->findings.count)
		return false;
	const char *text = screen_findings(screen) ? last->findings.items[0].text : "...";

	writer_text(&out, ATTR_KEY, "! ");
	/* The sentence says most at its start. */
	if ((int)text_width(text) > writer_room(&out))
		writer_right(&out, ATTR_FAINT, "..");
	writer_text(&out, ATTR_STRONG, text);
	screen_on_click(screen, &out, 0, show_findings, 0);
	return true;
}

static void click_finding(struct screen *screen, long index)
{
	screen->overlay->cursor.index = (size_t)index;
}

/* Draws the lines that come before row `end`, and returns how many it has with the gap after. */
static int draw_finding(struct screen *screen, const struct findings *findings, size_t index, int y,
			int end)
{
	const struct finding *finding = &findings->items[index];
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	bool selected = index == screen->overlay->cursor.index;

	text_wrap(finding->text, MAX(MIN(screen->canvas.width, TEXT_MAX_WIDTH) - KIND_WIDTH - 2, 1),
		  &lines);
	for (int i = 0; i < (int)lines.count && y + i < end; i++) {
		struct row_writer out = writer_at(&screen->canvas, y + i);
		struct row_writer margin = writer_split(&out, KIND_WIDTH + 1);

		if (!i)
			writer_format(&margin, selected ? ATTR_SELECTED : ATTR_KEY, "%c%s",
				      selected ? '>' : ' ', finding_kind_name(finding->kind));
		writer_text(&out, selected ? ATTR_STRONG : ATTR_PLAIN, lines.items[i]);
		screen_on_click(screen, &out, 0, click_finding, (long)index);
	}
	return (int)lines.count + 1;
}

/* Scrolls until the selected finding is whole, or first. */
static void scroll_to_cursor(struct screen *screen, const struct findings *findings, int height)
{
	struct list_cursor *cursor = &screen->overlay->cursor;
	int rows = 0;

	cursor->index = scroll_step(cursor->index, 0, findings->count);
	cursor->top = MIN(cursor->top, cursor->index);
	for (size_t i = cursor->index + 1; i-- > cursor->top;) {
		rows += draw_finding(screen, findings, i, 0, 0);
		if (rows - 1 > height && i < cursor->index)
			cursor->top = i + 1;
	}
}

static const char *emptiness(const struct screen *screen)
{
	if (!screen_findings(screen))
		return "Looking...";
	return screen_summary(screen) && screen_summary(screen)->has_waits
		       ? "No findings in this window: no code, lock, disk or reply surely takes a tenth of its time."
		       : "No findings in this window: no code surely takes a tenth of its time. It has no waits; w looks for those.";
}

static void draw(struct screen *screen, int top, int height)
{
	const struct findings_load *load = screen_findings(screen);

	if (!load || !load->findings.count) {
		draw_notice(screen, top, height, emptiness(screen));
		return;
	}
	scroll_to_cursor(screen, &load->findings, height);
	for (size_t i = screen->overlay->cursor.top, y = top; i < load->findings.count; i++)
		y += draw_finding(screen, &load->findings, i, (int)y, top + height);
	screen->page_rows = MAX(height / 4, 1);
}

static void move(struct screen *screen, long step)
{
	const struct findings_load *load = screen_findings(screen);
	struct list_cursor *cursor = &screen->overlay->cursor;

	cursor->index = scroll_step(cursor->index, step, load ? load->findings.count : 0);
}

void show_findings(struct screen *screen, long unused)
{
	static const struct pane_ops ops = { .kind = IN_FINDINGS, .draw = draw, .step = move };
	const struct findings_load *load = screen_findings(screen);

	(void)unused;
	if (load)
		screen_ask_for_lines(screen, &load->base, NULL);
	screen_set_overlay(screen, pane_new(&ops, NULL));
	screen->overlay->title = "findings";
}

bool can_show_evidence(const struct screen *screen)
{
	return screen_findings(screen);
}

void show_evidence(struct screen *screen, long unused)
{
	const struct findings_load *load = screen_findings(screen);
	size_t index = screen->overlay->cursor.index;

	(void)unused;
	if (index >= load->findings.count)
		return;
	const struct finding *finding = &load->findings.items[index];
	const struct finding_evidence *evidence = &finding->evidence;
	struct span span = load->base.query.span;

	/* Live, the window may have moved on while the list was read. */
	if (span.to_ns <= screen_span(screen).from_ns)
		window_centre(&screen->window, span.from_ns + span_length(span) / 2);
	screen_set_overlay(screen, NULL);
	while (screen->stack.count > 1)
		screen_pop(screen);
	struct pane *pane = screen_push_table(screen, view_for_keys(evidence->keys));

	strlist_extend(&pane->where, &evidence->where);
	pane->label = str_format("%s%s%s", finding->process ? finding->process : "",
				 finding->process ? ": " : "", finding_kind_name(finding->kind));
	pane->sought = str_dup(evidence->row);
	screen->options.time = evidence->time;
	screen->options.kernel = evidence->kernel;
	screen->options.interpreter = INTERPRETER_CALLER;
	screen->options.keys =
		(screen->options.keys & ~(unsigned)BY_INLINED) | (evidence->keys & BY_INLINED);
	sorting_set(&screen->sorting, NULL, NULL, NULL);
}
