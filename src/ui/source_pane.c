#include "source_pane.h"

#include <string.h>

#include "pane_draw.h"
#include "samptop/base/ellipsize.h"
#include "samptop/present/listing.h"

struct source_pane {
	struct pane pane;
	/* In the order in which they were first shown, so that the listing holds still. */
	struct strlist files;
};

struct source_load {
	struct view_load load;
	struct source_origin origin;
	struct strlist files;
	struct listing listing;
};

static const struct listing *shown_listing(const struct screen *screen)
{
	return &((struct source_load *)screen->load)->listing;
}

static void prepare(struct screen *screen, struct view_load *load)
{
	struct source_load *own = (struct source_load *)load;

	load->baseline = NULL;
	own->origin.recorded_unix_ns =
		screen->timeline->run.start_unix_ns + load->base.query.span.to_ns;
	own->origin.folders = screen->options.source_dirs;
	strlist_extend(&own->files, &((struct source_pane *)screen_pane(screen))->files);
}

static void load_rows(struct view_load *load)
{
	struct source_load *own = (struct source_load *)load;

	view_load_grid(load);
	if (load->grid)
		listing_update(&own->listing, load->grid, own->origin, &own->files);
}

static void load_deinit(struct view_load *load)
{
	strlist_deinit(&((struct source_load *)load)->files);
	listing_deinit(&((struct source_load *)load)->listing);
}

static void deinit(struct pane *pane)
{
	strlist_deinit(&((struct source_pane *)pane)->files);
}

/* Puts the cursor on a line, which stays on its row of the screen or else goes to the middle. */
static void put_cursor(struct screen *screen, size_t index, bool centre)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	size_t above = centre ? (size_t)screen->page_rows / 2 : cursor->index - cursor->top;

	cursor->index = index;
	cursor->top = index - MIN(index, above);
	cursor->identity = listing_identity(shown_listing(screen), index);
	cursor->pinned = cursor->identity != 0;
}

static void go_to_row(struct screen *screen, size_t row)
{
	const struct listing *listing = shown_listing(screen);

	for (size_t i = 0; i < listing->lines.count; i++)
		if (listing->lines.items[i].row == row)
			put_cursor(screen, i, true);
}

static void show(struct screen *screen)
{
	struct source_pane *own = (struct source_pane *)screen_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;
	const struct listing *listing = shown_listing(screen);

	vec_each (file, &listing->files)
		if (strlist_find(&own->files, file->name) < 0)
			strlist_add(&own->files, file->name);
	for (size_t i = 0; cursor->pinned && i < listing->lines.count; i++)
		if (listing_identity(listing, i) == cursor->identity) {
			put_cursor(screen, i, !cursor->index);
			return;
		}
	if (!cursor->pinned)
		go_to_row(screen, 0);
	cursor->index = scroll_step(cursor->index, 0, listing->lines.count);
}

static struct grid_selection selection(const struct screen *screen)
{
	const struct listing *listing = shown_listing(screen);
	size_t index = screen_pane(screen)->cursor.index;

	if (index >= listing->lines.count || listing->lines.items[index].row == SIZE_MAX)
		return (struct grid_selection){ 0 };
	return (struct grid_selection){ screen_grid(screen), listing->lines.items[index].row };
}

static bool selected_function(const struct screen *screen, struct row_info *row)
{
	row->function = screen_pane(screen)->function;
	row->module = screen_pane(screen)->module;
	return true;
}

static void move(struct screen *screen, long step)
{
	const struct listing *listing = shown_listing(screen);
	struct list_cursor *cursor = &screen_pane(screen)->cursor;

	if (!listing->lines.count)
		return;
	cursor->index = scroll_step(cursor->index, step, listing->lines.count);
	cursor->identity = listing_identity(listing, cursor->index);
	cursor->pinned = true;
}

void step_hot_line(struct screen *screen, const struct grid *grid, long step)
{
	struct grid_selection chosen = selection(screen);
	size_t count = grid_row_count(grid);

	go_to_row(screen, chosen.grid ? (chosen.row + count + step) % count : 0);
}

static void open_row(struct screen *screen)
{
	step_hot_line(screen, screen_grid(screen), 1);
}

static bool is_reading_lines(const struct screen *screen)
{
	return screen->options.live && screen_summary(screen)->lines_pending;
}

static void draw_file(const struct source_file *file, struct row_writer *out)
{
	AUTO_FREE char *warning = NULL;

	if (!file->path)
		warning = str_format("  %s: try --source-dir", file->problem);
	else if (file->newer_than)
		warning = str_format("  newer than the %s: lines may have moved", file->newer_than);
	AUTO_FREE char *path =
		ellipsize_start(file->path ? file->path : file->name,
				writer_room(out) - (warning ? (int)strlen(warning) : 0));

	writer_text(out, ATTR_KEY, path);
	writer_text(out, ATTR_BAD, warning ? warning : "");
}

static void draw_line(struct screen *screen, const struct listing_line *line,
		      struct row_writer *out)
{
	if (line->kind == LISTING_FILE) {
		draw_file(&shown_listing(screen)->files.items[line->file], out);
		return;
	}
	grid_draw_row(screen_grid(screen), line->row, NULL, out);
	if (line->kind == LISTING_GAP) {
		writer_format(out, ATTR_FAINT, "   %s", canvas_glyph(&screen->canvas, GLYPH_GAP));
	} else if (line->kind == LISTING_UNKNOWN) {
		writer_format(out, ATTR_PLAIN, "     -  %s",
			      is_reading_lines(screen) ? "(reading lines...)"
						       : "(no line information)");
	} else {
		AUTO_FREE char *text = source_file_line(
			&shown_listing(screen)->files.items[line->file], line->number);

		writer_format(out, line->row == SIZE_MAX ? ATTR_FAINT : ATTR_ACCENT, "%6zu  ",
			      line->number);
		writer_text(out, line->row == SIZE_MAX ? ATTR_PLAIN : ATTR_STRONG, text);
	}
}

static const char *why_no_lines(const struct screen *screen)
{
	unsigned flags = grid_row(screen_grid(screen), 0).module_flags;

	if (flags & MODULE_KERNEL)
		return "Kernel code has no source lines here. K charges it to the user function "
		       "that entered the kernel, and g shows its callers.";
	if (flags & MODULE_JIT)
		return "JIT code has no source lines here. g shows its callers.";
	return "This function has no source lines. Build it with -g, install its debug symbols, "
	       "or run samptop with --debuginfod.";
}

static void draw(struct screen *screen, int top, int height)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	const struct listing *listing = shown_listing(screen);
	size_t count = listing->lines.count;

	if (!count) {
		draw_emptiness(screen, top, height);
		return;
	}
	draw_headings(screen, screen_grid(screen), top++);
	height--;
	/* The first row always names the file that the next belongs to. */
	cursor->top = scroll_top(cursor->top, cursor->index - (cursor->index > 0), count, height);
	cursor->top = scroll_top(cursor->top, cursor->index, count, height);
	for (size_t i = cursor->top; i < MIN(count, cursor->top + height); i++) {
		struct row_writer out = begin_row(screen, top++, (long)i - (long)cursor->index);
		struct listing_line line = listing->lines.items[i];

		if (i == cursor->top && i != cursor->index && line.kind != LISTING_UNKNOWN)
			line.kind = LISTING_FILE;
		draw_line(screen, &line, &out);
	}
	if (!listing->files.count && !is_reading_lines(screen))
		draw_notice(screen, top, height - (int)count, why_no_lines(screen));
}

static const struct pane_ops ops = {
	.kind = IN_SOURCE,
	.pane_size = sizeof(struct source_pane),
	.load_size = sizeof(struct source_load),
	.draw = draw,
	.step = move,
	.open = open_row,
	.prepare = prepare,
	.load = load_rows,
	.show = show,
	.selection = selection,
	.load_deinit = load_deinit,
	.deinit = deinit,
	.selected_function = selected_function,
};

void open_source(struct screen *screen, struct grid_selection selection)
{
	struct row_info row = grid_row(selection.grid, selection.row);
	struct pane *pane = screen_push(screen, &ops, &source_view);

	pane_narrow(pane, selection);
	pane_widen(pane, true);
	pane->cursor.pinned = row.file;
	if (row.file)
		pane->cursor.identity = listing_line_identity(row.file, row.line);
}

void open_own_source(struct screen *screen)
{
	const struct pane *from = screen_pane(screen);
	struct pane *pane = screen_push(screen, &ops, &source_view);

	pane->function = str_dup(from->function);
	pane->module = str_dup(from->module);
	strlist_format(&pane->where, "Function=%s", pane->function);
	if (pane->module)
		strlist_format(&pane->where, "Module=%s", pane->module);
}
