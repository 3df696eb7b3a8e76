#include "source_pane.h"

#include <string.h>

#include "kernel_keys.h"
#include "pane_draw.h"
#include "samptop/base/ellipsize.h"
#include "samptop/present/listing.h"
#include "samptop/present/meaning.h"
#include "samptop/query/calls.h"

struct source_pane {
	struct pane pane;
	/* In the order in which they were first shown, so that the listing holds still. */
	struct strlist files;
	/* The frames whose lines it shows, and their name if they were inlined into `function`. */
	struct focus focus;
	char *inlined;
	/* The identity of the line whose calls are listed, if `unfolded`. */
	bool unfolded;
	uint64_t unfolded_line;
};

struct source_load {
	struct view_load load;
	struct source_origin origin;
	struct strlist files;
	struct focus focus;
	struct listing listing;
};

static const struct pane_ops ops;

static struct source_pane *own_pane(const struct screen *screen)
{
	return (struct source_pane *)screen_pane(screen);
}

static struct listing *shown_listing(const struct screen *screen)
{
	return &((struct source_load *)screen->load)->listing;
}

static void prepare(struct screen *screen, struct view_load *load)
{
	struct source_load *own = (struct source_load *)load;
	const struct source_pane *pane = own_pane(screen);

	load->baseline = NULL;
	focus_extend(&own->focus, &pane->focus, pane->focus.count);
	load->base.query.focus = &own->focus;
	load->base.query.totals = load->spec.totals = true;
	/* Whoever came down by a call site follows its cost. */
	load->spec.by_total = pane->focus.count > 1;
	own->origin = screen_source_origin(screen, load);
	strlist_extend(&own->files, &pane->files);
}

static void load_rows(struct view_load *load)
{
	struct source_load *own = (struct source_load *)load;

	view_load_grid(load);
	if (load->grid && !own->listing.calls)
		own->listing.calls = calls_from_lines(load->base.timeline, &load->base.query, NULL);
	if (load->grid)
		listing_update(&own->listing, load->grid, own->origin, &own->files);
}

static void load_deinit(struct view_load *load)
{
	strlist_deinit(&((struct source_load *)load)->files);
	focus_deinit(&((struct source_load *)load)->focus);
	listing_deinit(&((struct source_load *)load)->listing);
}

static void deinit(struct pane *pane)
{
	struct source_pane *own = (struct source_pane *)pane;

	strlist_deinit(&own->files);
	focus_deinit(&own->focus);
	free(own->inlined);
}

/* Puts the cursor on a line, which stays on its row of the screen or else goes to the middle. */
static void put_cursor(struct screen *screen, size_t index, bool centre)
{
	list_cursor_put(&screen_pane(screen)->cursor, index,
			listing_identity(shown_listing(screen), index),
			centre ? screen->page_rows : 0);
}

static void go_to_row(struct screen *screen, size_t row)
{
	const struct listing *listing = shown_listing(screen);

	for (size_t i = 0; i < listing->lines.count; i++)
		if (listing->lines.items[i].row == row &&
		    listing->lines.items[i].kind != LISTING_CALL)
			put_cursor(screen, i, true);
}

static void show(struct screen *screen)
{
	struct source_pane *own = own_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;
	struct listing *listing = shown_listing(screen);

	if (own->unfolded)
		listing_unfold(listing, own->unfolded_line);
	vec_each (file, &listing->files)
		if (strlist_find(&own->files, file->name) < 0)
			strlist_add(&own->files, file->name);
	for (size_t i = 0; cursor->pinned && i < listing->lines.count; i++)
		if (listing_identity(listing, i) == cursor->identity) {
			put_cursor(screen, i, !cursor->index);
			return;
		}
	if (!cursor->pinned)
		go_to_row(screen, listing_opening_row(screen_grid(screen)));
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
	row->inlined = own_pane(screen)->inlined;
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

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static void focus_on_row(struct source_pane *pane, const struct row_info *row)
{
	pane->inlined = str_dup(row->inlined);
	focus_add(&pane->focus, (struct frame_pattern){ or_empty(row_frame_name(row)) });
}

/* The new pane has only the samples that came by this call. */
static void go_into(struct screen *screen, struct row_info call)
{
	const struct focus *callers = &own_pane(screen)->focus;
	struct pane *pane = screen_push(screen, &ops, &source_view);
	struct source_pane *own = (struct source_pane *)pane;

	focus_extend(&own->focus, callers, callers->count - 1);
	focus_add(&own->focus,
		  (struct frame_pattern){ callers->items[callers->count - 1].function,
					  or_empty(call.file), (uint32_t)MAX(call.line, 0) });
	focus_on_row(own, &call);
	pane_widen(pane, false);
	strlist_format(&pane->where, "Function==%s", or_empty(call.function));
	strlist_format(&pane->where, "Module=%s", or_empty(call.module));
	pane->label = row_label(&call);
	pane->function = str_dup(call.function);
	pane->module = str_dup(call.module);
}

/* The cursor goes to the costliest call. */
static void unfold(struct screen *screen)
{
	struct source_pane *own = own_pane(screen);

	own->unfolded = true;
	own->unfolded_line = own->pane.cursor.identity;
	show(screen);
	move(screen, 1);
}

static bool enters_kernel(const struct screen *screen, const struct listing_line *line)
{
	return line->row != SIZE_MAX && screen_pane(screen)->function &&
	       pane_kernel_mode(screen) == KERNEL_CALLER &&
	       !(grid_row(screen_grid(screen), line->row).module_flags & MODULE_KERNEL) &&
	       grid_kernel_percent(screen_grid(screen), line->row) >= KERNEL_HEAVY_PERCENT;
}

static void open_row(struct screen *screen)
{
	const struct pane *pane = screen_pane(screen);
	const struct listing *listing = shown_listing(screen);

	if (!listing->lines.count)
		return;
	move(screen, 0);
	const struct listing_line *line = &listing->lines.items[screen_pane(screen)->cursor.index];

	if (line->call_count == 1)
		go_into(screen, report_row(listing->calls, line->call));
	else if (line->call_count)
		unfold(screen);
	else if (enters_kernel(screen, line))
		open_kernel(
			screen,
			&(struct row_info){ .function = pane->function, .module = pane->module },
			(struct grid_selection){ 0 });
	else if (screen_summary(screen)->has_stacks)
		screen_tell(
			screen, UI_NEWS,
			"This line calls nothing that was sampled. n goes to the next hottest.");
	else
		screen_tell(screen, UI_NEWS,
			    "Nothing sampled was inlined here, and following a call takes call "
			    "stacks. n goes to the next hottest line.");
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

static void draw_call(struct screen *screen, size_t index, struct row_writer *out)
{
	const struct listing *listing = shown_listing(screen);
	struct row_info call = report_row(listing->calls, listing->lines.items[index].call);
	double percent = listing_call_percent(listing, screen_grid(screen), index);

	grid_draw_row(screen_grid(screen), SIZE_MAX, NULL, out);
	writer_split(out, 8);
	if (!isnan(percent))
		writer_format(out, ATTR_PLAIN, "%3.0f%%  ", percent);
	AUTO_FREE char *name = row_frame_text(&call, writer_room(out));

	writer_text(out, ATTR_KEY, name);
}

/* Says where Enter leads, as far as the line's text leaves room. */
static void draw_callees(struct screen *screen, const struct listing_line *line,
			 struct row_writer *out)
{
	enum { LEAST_ROOM = 14, MOST_ROOM = 48 };

	if (!line->call_count || writer_room(out) < LEAST_ROOM)
		return;
	struct row_info call = report_row(shown_listing(screen)->calls, line->call);
	AUTO_FREE char *more =
		line->call_count > 1 ? str_format(" +%zu", line->call_count - 1) : str_dup("");

	writer_format(out, ATTR_FAINT, "  %s ", canvas_glyph(&screen->canvas, GLYPH_DOWN));
	AUTO_FREE char *name =
		ellipsize_function(row_frame_name(&call) ? row_frame_name(&call) : "[unknown]",
				   MIN(writer_room(out), MOST_ROOM) - (int)strlen(more));

	writer_format(out, ATTR_FAINT, "%s%s", name, more);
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
	draw_callees(screen, line, out);
}

static const char *why_no_lines(const struct screen *screen)
{
	unsigned flags = grid_row(screen_grid(screen), 0).module_flags;

	if (flags & MODULE_KERNEL)
		return "Kernel code has no source lines here. g shows its callers.";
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

		if (i == cursor->top && i != cursor->index && line.file != SIZE_MAX)
			line.kind = LISTING_FILE;
		if (line.kind == LISTING_CALL)
			draw_call(screen, i, &out);
		else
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
	/* A row that is a line does not say which function has it, unless it names an inlined one.
	 */
	if (row.file && !row.inlined)
		focus_add(&own_pane(screen)->focus, (struct frame_pattern){ .file = row.file });
	else
		focus_on_row(own_pane(screen), &row);
	pane->cursor.pinned = row.file;
	if (row.file)
		pane->cursor.identity = listing_line_identity(row.file, row.line);
}

void open_own_source(struct screen *screen)
{
	const struct pane *from = screen_pane(screen);
	struct pane *pane = screen_push(screen, &ops, &source_view);

	if (from->view == &kernel_view)
		pane_leave_kernel(pane);
	pane->function = str_dup(from->function);
	pane->module = str_dup(from->module);
	focus_add(&own_pane(screen)->focus, (struct frame_pattern){ pane->function });
	if (pane->module)
		strlist_format(&pane->where, "Module=%s", pane->module);
}
