#include "tree_pane.h"

#include "need_stacks.h"
#include "pane_draw.h"
#include "samptop/present/tree_layout.h"
#include "samptop/query/calls.h"

/* Of all samples: smaller paths have no line, and the tree opens on those that are larger. */
#define LEAST_SHARE 0.001
#define OPENING_SHARE 0.2
/* Names keep this much room, however deep the cursor is. */
enum { NAME_ROOM = 28 };

struct tree_pane {
	struct pane pane;
	struct unfolding unfolding;
	/* Whether it has had its first lines, and of which kind of tree. */
	bool opened, inverted;
	/* The lines that no folded one hides. The cursor counts these. */
	VEC(size_t) shown;
};

struct tree_load {
	struct view_load load;
	struct call_tree_options options;
	struct tree_lines lines;
};

static struct tree_pane *own_pane(const struct screen *screen)
{
	return (struct tree_pane *)screen_pane(screen);
}

static const struct tree_lines *lines_of(const struct screen *screen)
{
	return &((struct tree_load *)screen->load)->lines;
}

static void prepare(struct screen *screen, struct view_load *load)
{
	load->spec.view = screen->stacks_inverted ? &inverted_tree_view : &tree_view;
	screen_pane(screen)->title = load->spec.view->name;
	load->baseline = NULL;
	load->spec.calls = load->spec.fixed_order = true;
	((struct tree_load *)load)->options = (struct call_tree_options){
		.min_share = LEAST_SHARE,
		.event = load->sorting.event,
		.inverted = screen->stacks_inverted,
	};
}

static void load_rows(struct view_load *load)
{
	struct tree_load *own = (struct tree_load *)load;
	struct report *tree =
		calls_tree(load->base.timeline, &load->base.query, &own->options, &load->failure);

	load->grid = grid_new(tree, NULL, false, &load->spec);
	if (load->grid && report_summary(load->grid->report)->has_stacks)
		tree_layout(&own->lines, load->grid);
}

static void load_deinit(struct view_load *load)
{
	vec_deinit(&((struct tree_load *)load)->lines);
}

static void deinit(struct pane *pane)
{
	unfolding_deinit(&((struct tree_pane *)pane)->unfolding);
	vec_deinit(&((struct tree_pane *)pane)->shown);
}

static uint64_t path_of(const struct screen *screen, size_t line)
{
	return report_row_identity(screen->load->grid->report, lines_of(screen)->items[line].row);
}

static bool has_lines_below(const struct screen *screen, size_t line)
{
	return lines_of(screen)->items[line].end > line + 1;
}

static bool is_unfolded(const struct screen *screen, size_t line)
{
	return has_lines_below(screen, line) &&
	       unfolding_get(&own_pane(screen)->unfolding, path_of(screen, line));
}

/* An inverted tree opens as the list of the functions themselves. */
static void unfold_large_paths(struct screen *screen)
{
	const struct grid *grid = screen->load->grid;
	double least = OPENING_SHARE * report_value(grid->report, 0, &grid->samples).number;

	for (size_t i = 0; !screen->stacks_inverted && i < lines_of(screen)->count; i++)
		if (report_value(grid->report, lines_of(screen)->items[i].row, &grid->samples)
			    .number >= least)
			unfolding_set(&own_pane(screen)->unfolding, path_of(screen, i), true);
}

static void show(struct screen *screen)
{
	const struct tree_lines *lines = lines_of(screen);
	struct tree_pane *own = own_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;

	if (lines->count && (!own->opened || own->inverted != screen->stacks_inverted)) {
		keyset_clear(&own->unfolding.paths);
		unfold_large_paths(screen);
		*cursor = (struct list_cursor){ 0 };
		own->opened = true;
		own->inverted = screen->stacks_inverted;
	}
	own->shown.count = 0;
	for (size_t i = 0; i < lines->count;
	     i = is_unfolded(screen, i) ? i + 1 : lines->items[i].end) {
		if (cursor->pinned && path_of(screen, i) == cursor->identity)
			cursor->index = own->shown.count;
		vec_push(&own->shown, i);
	}
	cursor->index = scroll_step(cursor->index, 0, own->shown.count);
}

/* SIZE_MAX if there is none. */
static size_t selected_line(const struct screen *screen)
{
	const struct tree_pane *own = own_pane(screen);

	return own->shown.count ? own->shown.items[own->pane.cursor.index] : SIZE_MAX;
}

static struct grid_selection selection(const struct screen *screen)
{
	size_t line = selected_line(screen);

	if (line == SIZE_MAX)
		return (struct grid_selection){ 0 };
	return (struct grid_selection){ screen_grid(screen), lines_of(screen)->items[line].row };
}

static void select_line(struct screen *screen, size_t line)
{
	screen_pane(screen)->cursor.identity = path_of(screen, line);
	screen_pane(screen)->cursor.pinned = true;
}

static void move(struct screen *screen, long step)
{
	struct tree_pane *own = own_pane(screen);

	own->pane.cursor.index = scroll_step(own->pane.cursor.index, step, own->shown.count);
	if (own->shown.count)
		select_line(screen, selected_line(screen));
}

/* Of the lines from `line` up to `end`. */
static void set_unfolded(struct screen *screen, size_t line, size_t end, bool unfolded)
{
	select_line(screen, line);
	for (; line < end; line++)
		if (has_lines_below(screen, line))
			unfolding_set(&own_pane(screen)->unfolding, path_of(screen, line),
				      unfolded);
	show(screen);
}

static void toggle(struct screen *screen)
{
	size_t line = selected_line(screen);

	if (line != SIZE_MAX)
		set_unfolded(screen, line, line + 1, !is_unfolded(screen, line));
}

void fold_in_tree(struct screen *screen, const struct grid *grid, long way)
{
	size_t line = selected_line(screen);

	(void)grid;
	if (line == SIZE_MAX)
		return;
	size_t parent = lines_of(screen)->items[line].parent;

	if (is_unfolded(screen, line) == (way < 0)) {
		toggle(screen);
	} else if (way > 0 || parent != SIZE_MAX) {
		select_line(screen, way > 0 ? line + 1 : parent);
		show(screen);
	}
}

void unfold_all_below(struct screen *screen, const struct grid *grid, long unused)
{
	size_t line = selected_line(screen);

	(void)grid;
	(void)unused;
	if (line != SIZE_MAX)
		set_unfolded(screen, line, lines_of(screen)->items[line].end, true);
}

/* `hidden_depth` levels of indentation are scrolled out to the left. */
static void draw_line(struct screen *screen, size_t index, int y, unsigned hidden_depth)
{
	size_t number = own_pane(screen)->shown.items[index];
	const struct tree_line *line = &lines_of(screen)->items[number];
	struct row_info row = grid_row(screen_grid(screen), line->row);
	struct row_writer out =
		begin_row(screen, y, (long)index - (long)screen_pane(screen)->cursor.index);
	const char *sign = is_unfolded(screen, number) ? "-" : "+";

	grid_draw_row(screen_grid(screen), line->row, NULL, &out);
	writer_text(&out, ATTR_FAINT, line->depth < hidden_depth ? "<" : " ");
	writer_split(&out, (int)(MAX(line->depth, hidden_depth) - hidden_depth));
	writer_format(&out, ATTR_KEY, "%s ", has_lines_below(screen, number) ? sign : " ");
	AUTO_FREE char *name = row_function_text(&row, writer_room(&out));

	writer_text(&out, row.function_flags & FUNCTION_INLINED ? ATTR_ACCENT : ATTR_PLAIN, name);
}

static void draw(struct screen *screen, int top, int height)
{
	struct tree_pane *own = own_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;
	struct grid *grid = screen_grid(screen);

	if (draw_if_stackless(screen, top, height))
		return;
	if (!own->shown.count) {
		draw_emptiness(screen, top, height);
		return;
	}
	draw_headings(screen, grid, top++);
	height = MAX(height - 1, 0);
	int indent_room = MAX(grid->fields.items[grid->fields.count - 1].width - NAME_ROOM, 0);
	int depth = (int)lines_of(screen)->items[selected_line(screen)].depth;

	cursor->top = scroll_top(cursor->top, cursor->index, own->shown.count, height);
	for (size_t i = cursor->top; i < MIN(own->shown.count, cursor->top + height); i++)
		draw_line(screen, i, top++, (unsigned)MAX(depth - indent_room, 0));
}

static const struct pane_ops ops = {
	.kind = IN_TREE,
	.pane_size = sizeof(struct tree_pane),
	.load_size = sizeof(struct tree_load),
	.draw = draw,
	.step = move,
	.open = toggle,
	.prepare = prepare,
	.load = load_rows,
	.show = show,
	.selection = selection,
	.load_deinit = load_deinit,
	.deinit = deinit,
};

void show_tree(struct screen *screen, long unused)
{
	(void)unused;
	if (!need_stacks(screen))
		return;
	screen_leave_stacks(screen);
	unfolding_init(&((struct tree_pane *)screen_push(screen, &ops, &tree_view))->unfolding);
}
