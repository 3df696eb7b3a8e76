#include "column_pane.h"

#include <string.h>
#include <strings.h>

#include "pane_draw.h"
#include "prompt.h"
#include "samptop/present/legend.h"
#include "sort_keys.h"

/* A copy of a field, since the grid is loaded afresh behind the picker. */
struct column_entry {
	enum field_kind kind;
	char *title, *help;
	bool sortable, sorted, shown, quiet;
};

struct column_pane {
	struct pane pane;
	VEC(struct column_entry) entries;
	VEC(struct column_entry *) matches;
	bool toggled;
};

static struct column_pane *own_pane(const struct screen *screen)
{
	return (struct column_pane *)screen->overlay;
}

static void deinit(struct pane *pane)
{
	struct column_pane *own = (struct column_pane *)pane;

	vec_each (entry, &own->entries) {
		free(entry->title);
		free(entry->help);
	}
	vec_deinit(&own->entries);
	vec_deinit(&own->matches);
}

enum { MATCH_WHOLE, MATCH_START, MATCH_PART, MATCH_NOTHING };

static int match_rank(const char *title, const char *typed)
{
	const char *bare = title + (*title == '%' && *typed != '%');

	if (strcasecmp(bare, typed) == 0)
		return MATCH_WHOLE;
	if (strncasecmp(bare, typed, strlen(typed)) == 0)
		return MATCH_START;
	return strcasestr(title, typed) ? MATCH_PART : MATCH_NOTHING;
}

static void filter(struct screen *screen)
{
	struct column_pane *own = own_pane(screen);

	own->matches.count = 0;
	own->pane.cursor = (struct list_cursor){ 0 };
	own->toggled = false;
	for (int rank = 0; rank < MATCH_NOTHING; rank++)
		vec_each (entry, &own->entries)
			if (match_rank(entry->title, prompt_text(screen)) == rank)
				vec_push(&own->matches, entry);
}

static struct column_entry *selected_entry(const struct screen *screen)
{
	const struct column_pane *own = own_pane(screen);

	return own->matches.count ? own->matches.items[own->pane.cursor.index] : NULL;
}

static void set_shown(struct screen *screen, struct column_entry *entry, bool shown)
{
	entry->shown = shown;
	sorting_show(&screen->sorting, entry->title, shown);
	screen_outdate(screen, CHANGED_ORDER);
}

static void toggle(struct screen *screen)
{
	struct column_entry *entry = selected_entry(screen);

	own_pane(screen)->toggled = true;
	if (entry && entry->sorted)
		screen_tell(screen, UI_NEWS, "The rows are sorted by %s, so it stays.",
			    entry->title);
	else if (entry)
		set_shown(screen, entry, !entry->shown);
}

/* Straight after Space, Enter only closes the picker. */
static void submit(struct screen *screen)
{
	struct column_entry *entry = own_pane(screen)->toggled ? NULL : selected_entry(screen);

	if (entry && entry->sortable)
		sort_by_title(screen, entry->kind, entry->title, entry->sorted);
	else if (entry)
		set_shown(screen, entry, true);
	prompt_close(screen);
}

static void draw_entry(const struct column_entry *entry, struct row_writer *out)
{
	writer_text(out, entry->shown ? ATTR_LIVE : ATTR_PLAIN, entry->shown ? "[x] " : "[ ] ");
	struct row_writer name = writer_split(out, TITLE_MAX_WIDTH + 2);

	writer_format(&name, entry->shown ? ATTR_STRONG : ATTR_PLAIN, "%s%s", entry->title,
		      entry->sorted ? canvas_glyph(out->canvas, GLYPH_DOWN) : "");
	writer_format(out, entry->quiet ? ATTR_FAINT : ATTR_PLAIN, "%s%s",
		      entry->quiet ? "(says nothing now) " : "", entry->help);
}

static void draw(struct screen *screen, int top, int height)
{
	struct column_pane *own = own_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;
	size_t count = own->matches.count;

	if (!count)
		draw_notice(
			screen, top, height,
			"This view has no such column. Tab and e collect other events, and = adds "
			"a ratio.");
	cursor->top = scroll_top(cursor->top, cursor->index, count, height);
	for (size_t i = cursor->top; i < MIN(count, cursor->top + height); i++) {
		struct row_writer out = begin_row(screen, top++, (long)i - (long)cursor->index);

		draw_entry(own->matches.items[i], &out);
	}
}

static char *hint(const struct screen *screen)
{
	return str_dup(selected_entry(screen) ? selected_entry(screen)->help : "");
}

static void move(struct screen *screen, long step)
{
	struct column_pane *own = own_pane(screen);

	own->pane.cursor.index = scroll_step(own->pane.cursor.index, step, own->matches.count);
	own->toggled = false;
}

void show_columns(struct screen *screen, const struct grid *grid, long unused)
{
	static const struct pane_ops ops = {
		.kind = IN_PICKER,
		.pane_size = sizeof(struct column_pane),
		.draw = draw,
		.step = move,
		.open = toggle,
		.deinit = deinit,
	};
	static const struct prompt_kind kind = { "Column", "Enter:Sort Space:Show/hide Esc:Close",
						 submit,   hint,
						 filter,   toggle };

	(void)unused;
	grid_fit(screen_grid(screen), screen->canvas.width - 1);
	screen_set_overlay(screen, pane_new(&ops, NULL));
	screen->overlay->title = "columns";
	vec_each (field, &grid->fields)
		if (field->kind != FIELD_BLANK)
			vec_push(&own_pane(screen)->entries,
				 (struct column_entry){ field->kind, str_dup(field->title),
							field_help(grid, field),
							field_is_sortable(field),
							field == &grid->fields.items[grid->sorted],
							field->width > 0, field->quiet });
	prompt_open(screen, &kind, "");
	filter(screen);
}
