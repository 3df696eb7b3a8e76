#include "pane_draw.h"
#include "wait_keys.h"

#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "sort_keys.h"

void draw_headings(struct screen *screen, struct grid *grid, int y)
{
	struct row_writer out = writer_at(&screen->canvas, y);

	writer_text(&out, grid->sorted ? ATTR_HEADING : ATTR_SORTED, " ");
	size_t hidden = grid_fit(grid, writer_room(&out));
	int text_end = 0;

	for (size_t i = 0; i < grid->fields.count; i++) {
		const struct grid_field *field = &grid->fields.items[i];
		int x = out.x;

		if (!field->width)
			continue;
		grid_draw_heading(grid, i, &out);
		text_end = x + (int)text_width(field->title) + 3;
		if (field_is_sortable(field))
			screen_on_click(screen, &out, x, sort_by_field, (long)i);
	}
	writer_fill(&out, ATTR_HEADING, " ");
	AUTO_FREE char *more = str_format(" %zu more: O ", hidden);

	out.x = text_end;
	if (hidden && writer_room(&out) >= (int)text_width(more))
		writer_right(&out, ATTR_HEADING, more);
}

/* A click selects a row, and a click on the selected row opens it. */
static void click_row(struct screen *screen, long step)
{
	if (step)
		screen_front(screen)->ops->step(screen, step);
	else
		screen_front(screen)->ops->open(screen);
}

struct row_writer begin_row(struct screen *screen, int y, long step)
{
	struct row_writer out = writer_at(&screen->canvas, y), whole = out;

	whole.x = whole.end;
	screen_on_click(screen, &whole, 0, click_row, step);
	if (!step) {
		out.selected = true;
		whole = out;
		writer_text(&whole, ATTR_SELECTED, ">");
		writer_fill(&whole, ATTR_SELECTED, " ");
	}
	writer_split(&out, 1);
	return out;
}

void draw_notice(struct screen *screen, int top, int height, const char *text)
{
	AUTO(strlist_deinit) struct strlist lines = { 0 };

	text_wrap(text, screen->canvas.width - 4, &lines);
	top += height > (int)lines.count;
	for (int i = 0; i < MIN((int)lines.count, height); i++) {
		struct row_writer out = writer_at(&screen->canvas, top + i);

		writer_format(&out, ATTR_PLAIN, "  %s", lines.items[i]);
	}
}

void draw_emptiness(struct screen *screen, int top, int height)
{
	const struct pane *pane = screen_pane(screen);
	const char *reason =
		"Nothing ran in this window. w shows what waited, + makes the window longer, and [ "
		"goes back in time.";

	if (screen->load->failure.kind)
		reason = screen->load->failure.text;
	else if (!screen_summary(screen))
		reason = screen->options.live
				 ? "Sampling..."
				 : "Nothing was recorded here. [ and ] go to the nearest samples.";
	else if (lack_of_waits(screen))
		reason = lack_of_waits(screen);
	else if (pane->search)
		reason = "No row matches the filter. Esc clears it.";
	else if (screen->stack.count > 1)
		reason = "This has no samples in this window. Esc goes back, and [ back in time.";
	draw_notice(screen, top, height, reason);
}
