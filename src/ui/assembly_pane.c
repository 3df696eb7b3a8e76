#include "assembly_pane.h"

#include <inttypes.h>
#include <string.h>

#include "calls_pane.h"
#include "pane_draw.h"
#include "samptop/base/ellipsize.h"
#include "samptop/base/wrap.h"
#include "samptop/present/assembly.h"

enum { PROBLEM_MAX_ROWS = 3 };

struct assembly_pane {
	struct pane pane;
	/* The source line whose hottest instruction the cursor has yet to go to, or NULL. */
	char *file;
	int64_t line;
};

struct assembly_load {
	struct view_load load;
	struct source_origin origin;
	struct instruction_places *places;
	struct assembly assembly;
};

static const struct assembly *shown(const struct screen *screen)
{
	return &((struct assembly_load *)screen->load)->assembly;
}

static void prepare(struct screen *screen, struct view_load *load)
{
	struct assembly_load *own = (struct assembly_load *)load;

	/* Two builds have their instructions at other addresses. */
	load->baseline = NULL;
	own->origin = screen_source_origin(screen, load);
	own->places = instruction_places_new(load->base.query.disassembler);
	load->base.query.disassembler = instruction_places_disassembler(own->places);
}

static void load_rows(struct view_load *load)
{
	struct assembly_load *own = (struct assembly_load *)load;

	view_load_grid(load);
	if (!load->grid)
		return;
	size_t count = grid_row_count(load->grid);
	AUTO_FREE struct assembly_row *rows = mem_new(count, sizeof *rows);

	for (size_t i = 0; i < count; i++)
		rows[i] = (struct assembly_row){ i, grid_row(load->grid, i) };
	assembly_deinit(&own->assembly);
	assembly_init(&own->assembly,
		      &(struct assembly_input){ rows, count, own->places, own->origin,
						&load->base.lacking_lines });
}

static void load_deinit(struct view_load *load)
{
	struct assembly_load *own = (struct assembly_load *)load;

	assembly_deinit(&own->assembly);
	instruction_places_free(own->places);
}

static void deinit(struct pane *pane)
{
	free(((struct assembly_pane *)pane)->file);
}

static uint64_t identity_of(const struct assembly_line *line)
{
	return line->address << 2 | line->kind;
}

static void go_to_line(struct screen *screen, size_t index, bool centre)
{
	list_cursor_put(&screen_pane(screen)->cursor, index,
			identity_of(&shown(screen)->lines.items[index]),
			centre ? screen->page_rows : 0);
	screen_pane(screen)->cursor.pinned = true;
}

/* To the hottest instruction from the grid's `first_row` on; with a `file`, of that line. */
static void go_to_hottest(struct screen *screen, size_t first_row, const char *file, int64_t number)
{
	const struct assembly *assembly = shown(screen);
	size_t best = SIZE_MAX;

	vec_each (line, &assembly->lines) {
		if (line->row < first_row || line->row >= best ||
		    (file &&
		     (!line->file || line->number != number || strcmp(line->file, file) != 0)))
			continue;
		best = line->row;
		go_to_line(screen, (size_t)(line - assembly->lines.items), true);
	}
}

static void show(struct screen *screen)
{
	struct assembly_pane *own = (struct assembly_pane *)screen_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;
	const struct assembly *assembly = shown(screen);

	if (!cursor->pinned)
		go_to_hottest(screen, 0, NULL, 0);
	if (own->file)
		go_to_hottest(screen, 0, own->file, own->line);
	if (!assembly->lines_pending)
		free(TAKE(own->file));
	cursor->index = scroll_step(cursor->index, 0, assembly->lines.count);
	for (size_t i = 0; i < assembly->lines.count; i++)
		if (identity_of(&assembly->lines.items[i]) == cursor->identity)
			go_to_line(screen, i, !cursor->index);
}

static const struct assembly_line *selected_line(const struct screen *screen)
{
	size_t index = screen_pane(screen)->cursor.index;

	return index < shown(screen)->lines.count ? &shown(screen)->lines.items[index] : NULL;
}

static struct grid_selection selection(const struct screen *screen)
{
	const struct assembly_line *line = selected_line(screen);
	bool is_sampled = line && line->row != SIZE_MAX;

	return (struct grid_selection){ is_sampled ? screen_grid(screen) : NULL,
					is_sampled ? line->row : 0 };
}

static bool own_function(const struct screen *screen, struct row_info *row)
{
	*row = (struct row_info){ .function = screen_pane(screen)->function,
				  .module = screen_pane(screen)->module,
				  .cpu = -1 };
	return true;
}

static void move(struct screen *screen, long step)
{
	struct assembly_pane *own = (struct assembly_pane *)screen_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;

	free(TAKE(own->file));
	cursor->index = scroll_step(cursor->index, step, shown(screen)->lines.count);
	if (selected_line(screen))
		cursor->identity = identity_of(selected_line(screen));
}

void step_hot_instruction(struct screen *screen, const struct grid *grid, long step)
{
	size_t count = grid_row_count(grid);

	move(screen, 0);
	go_to_hottest(screen,
		      selection(screen).grid ? (selection(screen).row + count + step) % count : 0,
		      NULL, 0);
}

static void follow_jump(struct screen *screen)
{
	const struct assembly_line *line = selected_line(screen);

	if (line && line->target != SIZE_MAX)
		move(screen, (long)line->target - (long)screen_pane(screen)->cursor.index);
	else
		screen_tell(
			screen, UI_NEWS,
			"Enter follows a jump within the function. n goes to the next hottest.");
}

static char *aside(const struct screen *screen, const char *module)
{
	const struct assembly_line *line = selected_line(screen);

	if (!line || !line->file)
		return str_dup(module);
	return row_line_text(&(struct row_info){ .file = line->file, .line = line->number },
			     screen->canvas.width / 2);
}

/* A long name at the end keeps the function's own part. */
static void draw_instruction(const struct assembly_line *line, struct row_writer *out)
{
	enum text_attr attr = line->row == SIZE_MAX ? ATTR_PLAIN : ATTR_STRONG;
	const char *text = line->text ? line->text : "-", *name = strstr(text, " <");

	if (!name) {
		writer_text(out, attr, text);
		return;
	}
	AUTO_FREE char *whole = str_ndup(name + 2, strlen(name + 2) - text_ends_with(name, ">"));

	writer_format(out, attr, "%.*s", (int)(name - text), text);
	AUTO_FREE char *shortened = ellipsize_function(whole, MAX(writer_room(out) - 3, 0));

	writer_format(out, ATTR_KEY, " <%s>", shortened);
}

static void draw_line(struct screen *screen, size_t index, struct row_writer *out)
{
	const struct assembly *assembly = shown(screen);
	const struct assembly_line *line = &assembly->lines.items[index];
	AUTO_FREE char *jumps = assembly_jumps(assembly, index, screen->canvas.unicode);
	int width = assembly->address_width;

	grid_draw_row(screen_grid(screen), line->row, NULL, out);
	if (line->kind == ASSEMBLY_GAP) {
		writer_format(out, ATTR_FAINT, " %s", canvas_glyph(&screen->canvas, GLYPH_GAP));
	} else if (line->kind == ASSEMBLY_SOURCE) {
		writer_format(out, ATTR_ACCENT, " %*s %s", width, "", jumps);
		writer_format(out, ATTR_FAINT, "%s:%" PRIu32 "  %s", basename(line->file),
			      line->number, line->text);
	} else {
		writer_format(out, ATTR_FAINT, " %*" PRIx64 " ", width, line->address);
		writer_format(out, ATTR_ACCENT, "%s ", jumps);
		draw_instruction(line, out);
	}
}

/* Returns the rows that it took. */
static int draw_remark(struct screen *screen, int top, int most_rows)
{
	const struct assembly *assembly = shown(screen);
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	AUTO_FREE char *text = NULL;
	int rows = 0;

	if (assembly->problem)
		text = str_format("No instructions: %s.", assembly->problem);
	vec_each (file, &assembly->files)
		if (!text && file->newer_than)
			text = str_format("%s is newer than the %s: lines may have moved.",
					  basename(file->path), file->newer_than);
	if (text)
		text_wrap(text, screen->canvas.width, &lines);
	for (; rows < MIN((int)lines.count, most_rows); rows++) {
		struct row_writer out = writer_at(&screen->canvas, top + rows);

		writer_text(&out, ATTR_NOTICE, lines.items[rows]);
	}
	return rows;
}

static void draw(struct screen *screen, int top, int height)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	size_t count = shown(screen)->lines.count;
	int end = top + height;

	if (!count) {
		draw_emptiness(screen, top, height);
		return;
	}
	top += draw_remark(screen, top, MIN(PROBLEM_MAX_ROWS, height - 2));
	draw_headings(screen, screen_grid(screen), top++);
	cursor->top = scroll_top(cursor->top, cursor->index, count, end - top);
	for (size_t i = cursor->top; i < count && top < end; i++) {
		struct row_writer out = begin_row(screen, top++, (long)i - (long)cursor->index);

		draw_line(screen, i, &out);
	}
}

static const struct pane_ops ops = {
	IN_ASSEMBLY,
	sizeof(struct assembly_pane),
	sizeof(struct assembly_load),
	.draw = draw,
	.step = move,
	.open = follow_jump,
	.aside = aside,
	.selection = selection,
	.selected_function = own_function,
	.prepare = prepare,
	.load = load_rows,
	.load_deinit = load_deinit,
	.show = show,
	.deinit = deinit,
};

void show_assembly(struct screen *screen, const struct grid *grid, long unused)
{
	bool from_table = screen_pane(screen)->ops->kind == IN_TABLE;
	struct grid_selection chosen = screen_selection(screen);
	struct row_info row;

	(void)grid;
	(void)unused;
	find_selected_function(screen, &row);
	/* The source of an inlined function is about no symbol, but its lines are. */
	if (screen_pane(screen)->ops->kind == IN_SOURCE && chosen.grid)
		row = grid_row(chosen.grid, chosen.row);
	/* In a graph, one stands for its copies in any number of symbols. */
	if (row.function_flags & FUNCTION_INLINED ||
	    (row.inlined && screen_pane(screen)->ops->kind == IN_CALLS)) {
		screen_tell(screen, UI_NEWS,
			    "This function was inlined. Its instructions are among those of its "
			    "nearest caller that was not.");
		return;
	}
	if (!row.function) {
		screen_tell(screen, UI_NEWS, "Select a function first.");
		return;
	}
	char *function = str_dup(row.function), *module = str_dup(row.module);

	row.function = function;
	row.module = module;
	struct pane *pane = screen_push(screen, &ops, &assembly_view);
	struct assembly_pane *own = (struct assembly_pane *)pane;

	if (from_table)
		where_narrow(&pane->where, chosen);
	pane_widen(pane, false);
	pane->label = from_table ? row_label(&row) : row_function_text(&row, 28);
	pane->function = function;
	pane->module = module;
	strlist_format(&pane->where, "Function==%s", row.function);
	if (row.module)
		strlist_format(&pane->where, "Module=%s", row.module);
	pane->cursor.pinned = row.address;
	if (row.address)
		pane->cursor.identity = identity_of(
			&(struct assembly_line){ .address = strtoull(row.address, NULL, 16) });
	else
		own->file = str_dup(row.file);
	own->line = row.line;
}
