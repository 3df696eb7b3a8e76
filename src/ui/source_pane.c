/* Annotated source: a function's lines, with their numbers beside them. */
#include <string.h>
#include <sys/param.h>

#include "fit.h"
#include "samptop/base/ellipsize.h"
#include "screen.h"

/* Lines shown around a sampled one: in the hottest file, and in those that were inlined. */
enum { MAIN_CONTEXT = 40, INLINED_CONTEXT = 3 };

void listing_clear(struct listing *listing)
{
	vec_each (file, &listing->files)
		source_file_deinit(file);
	vec_deinit(&listing->files);
	vec_deinit(&listing->lines);
}

static uint64_t line_identity(const char *file, size_t number)
{
	return (uint64_t)hash_bytes(file, strlen(file)) << 32 | (uint32_t)number;
}

static uint64_t identity_at(const struct listing *listing, size_t index)
{
	const struct listing_line *line = &listing->lines.items[index];

	if (line->kind == LISTING_UNKNOWN)
		return 0;
	return line_identity(listing->files.items[line->file].name, line->number);
}

/* Files keep the order in which they were first seen, so that the listing holds still. */
static size_t find_file(struct ui *ui, const struct row_info *row)
{
	struct listing *listing = &ui->listing;
	uint64_t recorded_ns = ui->timeline->run.start_unix_ns + window_span(&ui->window).to_ns;
	struct source_origin origin = { row->module_path, recorded_ns, ui->options.source_dirs };
	struct source_file file;

	for (size_t i = 0; i < listing->files.count; i++)
		if (strcmp(listing->files.items[i].name, row->file) == 0)
			return i;
	source_file_init(&file, row->file, &origin);
	vec_push(&listing->files, file);
	return listing->files.count - 1;
}

static int compare_lines(const void *left, const void *right)
{
	const struct listing_line *a = left, *b = right;

	if (a->file != b->file)
		return a->file < b->file ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static void add_text(struct listing *listing, size_t file, size_t from, size_t to)
{
	for (size_t number = MAX(from, 1); number < to; number++)
		if (number <= listing->files.items[file].lines.count)
			vec_push(&listing->lines,
				 (struct listing_line){ LISTING_TEXT, file, number, SIZE_MAX });
}

/* Adds a sampled line, with the text around it that its neighbours do not add. */
static void add_sampled(struct listing *listing, const struct listing_line *line,
			const struct listing_line *next)
{
	size_t context = line->file ? INLINED_CONTEXT : MAIN_CONTEXT, number = line->number;
	size_t from = number - MIN(number, context), to = number + context + 1;
	const struct listing_line *last =
		listing->lines.count ? &listing->lines.items[listing->lines.count - 1] : NULL;

	if (!last || last->file != line->file)
		vec_push(&listing->lines,
			 (struct listing_line){ LISTING_FILE, line->file, 0, SIZE_MAX });
	else if (from <= last->number + 2)
		from = last->number + 1;
	else if (listing->files.items[line->file].path)
		vec_push(&listing->lines,
			 (struct listing_line){ LISTING_GAP, line->file, from - 1, SIZE_MAX });
	add_text(listing, line->file, from, number);
	vec_push(&listing->lines, *line);
	add_text(listing, line->file, number + 1,
		 next && next->file == line->file ? MIN(to, next->number) : to);
}

static void make_listing(struct ui *ui)
{
	size_t count = grid_row_count(&ui->grid);
	AUTO_FREE struct listing_line *sampled = mem_new(count, sizeof *sampled);

	for (size_t row = 0; row < count; row++) {
		struct row_info info = grid_row(&ui->grid, row);

		sampled[row] = (struct listing_line){ LISTING_UNKNOWN, SIZE_MAX, 0, row };
		if (info.file)
			sampled[row] = (struct listing_line){ LISTING_TEXT, find_file(ui, &info),
							      MAX(info.line, 0), row };
	}
	qsort(sampled, count, sizeof *sampled, compare_lines);
	ui->listing.lines.count = 0;
	for (size_t i = 0; i < count; i++)
		if (sampled[i].kind == LISTING_UNKNOWN)
			vec_push(&ui->listing.lines, sampled[i]);
		else
			add_sampled(&ui->listing, &sampled[i],
				    i + 1 < count ? &sampled[i + 1] : NULL);
}

/* Puts the cursor on a line, which stays on its row of the screen or else goes to the middle. */
static void put_cursor(struct ui *ui, size_t index, bool centre)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	size_t above = centre ? (size_t)ui->page_rows / 2 : cursor->index - cursor->top;

	cursor->index = index;
	cursor->top = index - MIN(index, above);
	cursor->identity = identity_at(&ui->listing, index);
	cursor->pinned = cursor->identity != 0;
}

static void go_to_row(struct ui *ui, size_t row)
{
	vec_each (line, &ui->listing.lines)
		if (line->row == row)
			put_cursor(ui, line - ui->listing.lines.items, true);
}

static void place_cursor(struct ui *ui)
{
	struct cursor *cursor = &current_place(ui)->cursor;

	for (size_t i = 0; cursor->pinned && i < ui->listing.lines.count; i++)
		if (identity_at(&ui->listing, i) == cursor->identity) {
			put_cursor(ui, i, !cursor->index);
			return;
		}
	if (!cursor->pinned)
		go_to_row(ui, 0);
	cursor->index = fit_step(cursor->index, 0, ui->listing.lines.count);
}

static void arrange(struct ui *ui)
{
	struct grid_spec spec = place_spec(ui);

	grid_arrange(&ui->grid, &spec);
	make_listing(ui);
	place_cursor(ui);
}

static void load(struct ui *ui)
{
	struct query query = place_query(ui);

	ui->grid.report = report_new(ui->timeline, &query, &ui->failure);
	arrange(ui);
}

static struct selection selection(const struct ui *ui)
{
	size_t index = current_place(ui)->cursor.index;

	if (index >= ui->listing.lines.count || ui->listing.lines.items[index].row == SIZE_MAX)
		return (struct selection){ 0 };
	return (struct selection){ &ui->grid, ui->listing.lines.items[index].row };
}

static void move(struct ui *ui, long step)
{
	struct cursor *cursor = &current_place(ui)->cursor;

	if (!ui->listing.lines.count)
		return;
	cursor->index = fit_step(cursor->index, step, ui->listing.lines.count);
	cursor->identity = identity_at(&ui->listing, cursor->index);
	cursor->pinned = true;
}

void step_hot_line(struct ui *ui, long step)
{
	struct selection chosen = selection(ui);
	size_t count = grid_row_count(&ui->grid);

	go_to_row(ui, chosen.grid ? (chosen.row + count + step) % count : 0);
}

void open_source(struct ui *ui, struct selection chosen)
{
	struct row_info row = grid_row(chosen.grid, chosen.row);
	struct place *place = place_push(ui, &source_pane, &source_view);

	place_narrow(ui, chosen);
	place_widen(place, true);
	if (row.file)
		place->cursor = (struct cursor){ .pinned = true,
						 .identity = line_identity(row.file, row.line) };
	place_reset(ui);
}

static void draw_file(const struct source_file *file, struct pen *pen)
{
	AUTO_FREE char *warning = NULL;

	if (!file->path)
		warning = str_format("  %s: try --source-dir", file->problem);
	else if (file->newer_than)
		warning = str_format("  newer than the %s: lines may have moved", file->newer_than);
	AUTO_FREE char *path =
		ellipsize_start(file->path ? file->path : file->name,
				pen_room(pen) - (warning ? (int)strlen(warning) : 0));

	pen_text(pen, INK_KEY, path);
	pen_text(pen, INK_BAD, warning ? warning : "");
}

static void draw_line(struct ui *ui, const struct listing_line *line, struct pen *pen)
{
	if (line->kind == LISTING_FILE) {
		draw_file(&ui->listing.files.items[line->file], pen);
		return;
	}
	grid_draw_row(&ui->grid, line->row, NULL, pen);
	if (line->kind == LISTING_GAP) {
		pen_format(pen, INK_FAINT, "   %s", canvas_glyph(&ui->canvas, GLYPH_GAP));
	} else if (line->kind == LISTING_UNKNOWN) {
		pen_format(pen, INK_PLAIN, "     -  %s",
			   ui->lines_pending && ui->options.live ? "(reading lines...)"
								 : "(no line information)");
	} else {
		AUTO_FREE char *text =
			source_file_line(&ui->listing.files.items[line->file], line->number);

		pen_format(pen, line->row == SIZE_MAX ? INK_FAINT : INK_ACCENT, "%6zu  ",
			   line->number);
		pen_text(pen, line->row == SIZE_MAX ? INK_PLAIN : INK_STRONG, text);
	}
}

static const char *why_no_lines(const struct ui *ui)
{
	unsigned flags = grid_row(&ui->grid, 0).module_flags;

	if (flags & MODULE_KERNEL)
		return "Kernel code has no source lines here. K charges it to the user function "
		       "that entered the kernel, and g shows its callers.";
	if (flags & MODULE_JIT)
		return "JIT code has no source lines here. g shows its callers.";
	return "This function has no source lines. Build it with -g, install its debug symbols, "
	       "or run samptop with --debuginfod.";
}

static void draw(struct ui *ui, int top, int height)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	const struct listing *listing = &ui->listing;
	size_t count = listing->lines.count;

	if (!count) {
		draw_emptiness(ui, top, height);
		return;
	}
	draw_headings(ui, &ui->grid, top++);
	height--;
	/* The first row always names the file that the next belongs to. */
	cursor->top = fit_scroll(cursor->top, cursor->index - (cursor->index > 0), count, height);
	cursor->top = fit_scroll(cursor->top, cursor->index, count, height);
	for (size_t i = cursor->top; i < MIN(count, cursor->top + height); i++) {
		struct pen pen = begin_row(ui, top++, (long)i - (long)cursor->index);
		struct listing_line line = listing->lines.items[i];

		if (i == cursor->top && i != cursor->index && line.kind != LISTING_UNKNOWN)
			line.kind = LISTING_FILE;
		draw_line(ui, &line, &pen);
	}
	if (!listing->files.count && !(ui->lines_pending && ui->options.live))
		draw_notice(ui, top, height - (int)count, why_no_lines(ui));
}

const struct pane source_pane = { IN_SOURCE, draw, move, step_hot_line, load, arrange, selection };
