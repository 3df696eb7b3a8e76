#include "flame_pane.h"

#include <string.h>
#include <strings.h>

#include "need_stacks.h"
#include "pane_draw.h"
#include "samptop/present/flame_layout.h"
#include "samptop/query/value_format.h"

enum { HEAT_UNKNOWN = -1 };
/* A narrower box has no room to spare for `[k]` or `[i]`. */
enum { MARKED_BOX_WIDTH = 14 };
/* A box gives its share only if its name keeps this much room, or is whole. */
enum { NAME_LEAST_WIDTH = 6 };

struct flame_pane {
	struct pane pane;
	/* The identity of the path that has the whole width, if `zoomed`. */
	bool zoomed;
	uint64_t zoom;
};

struct flame_load {
	struct view_load load;
	struct call_tree_options options;
	char *highlight;
	int width;
	struct column weight;
	struct flame_boxes boxes;
	/* By row of the tree. A comparison has its own order of rows. */
	size_t *grid_rows;
};

/* How boxes are coloured. Each level of heat but the last ends at its limit. */
struct heat_scale {
	const struct grid_field *field; /* NULL: by name */
	bool is_change;
	double limits[HEAT_LEVELS - 1];
};

static struct flame_pane *own_pane(const struct screen *screen)
{
	return (struct flame_pane *)screen_pane(screen);
}

static const struct flame_load *own_load(const struct screen *screen)
{
	return (struct flame_load *)screen->load;
}

static bool by_change(const struct screen *screen)
{
	return screen->baseline && screen->colour_by_change && !screen->colour_ratio;
}

static void prepare(struct screen *screen, struct view_load *load)
{
	struct flame_load *own = (struct flame_load *)load;
	const char *event = screen->sorting.event, *ratio = screen->colour_ratio;

	/* The detail line explains the sorted column, so that is the one that gives the colours. */
	sorting_set(&load->sorting,
		    by_change(screen) ? "Change"
		    : ratio           ? ratio
				      : event,
		    event, NULL);
	load->baseline = by_change(screen) ? load->baseline : NULL;
	load->spec.fixed_order = true;
	screen_pane(screen)->title =
		(screen->stacks_inverted ? &inverted_flame_view : &flame_view)->name;
	own->width = screen->canvas.width;
	own->highlight = str_dup(screen_pane(screen)->search);
	/* As in the grid, an event that is no longer collected gives way to the reference. */
	const struct plan *plan = window_plan(&screen->window);
	bool has_event = event && plan && plan_find_event(plan, event) >= 0;

	own->options = (struct call_tree_options){ .min_share = 0.2 / own->width,
						   .zoomed = own_pane(screen)->zoomed,
						   .zoom = own_pane(screen)->zoom,
						   .event = has_event ? load->sorting.event : NULL,
						   .inverted = screen->stacks_inverted,
						   .highlight = own->highlight };
}

static void lay_out(struct flame_load *own, const struct grid *grid)
{
	AUTO_FREE char *weight = str_format("Estimate[%s]", grid->event->name);
	const struct report *tree = grid->report;
	size_t zoom = 0;

	if (!report_summary(tree)->has_stacks || !report_row_count(tree) ||
	    !report_column(tree, weight, &own->weight, NULL) ||
	    !(report_value(tree, 0, &own->weight).number > 0))
		return;
	own->grid_rows = mem_new(report_row_count(tree), sizeof *own->grid_rows);
	for (size_t i = 0, row; i < grid_row_count(grid); i++) {
		if (grid_source(grid, i, &row) != tree)
			continue;
		own->grid_rows[row] = i;
		if (own->options.zoomed && report_row_identity(tree, row) == own->options.zoom)
			zoom = row;
	}
	flame_layout(&own->boxes, tree, &own->weight, zoom, own->width, own->options.inverted);
}

static void load_rows(struct view_load *load)
{
	struct flame_load *own = (struct flame_load *)load;
	struct query query = load->base.query;
	struct report *tree =
		calls_tree(load->base.timeline, &query, &own->options, &load->failure);
	struct report *old_tree = NULL;

	query.span = SPAN_ALL;
	if (tree && load->baseline)
		old_tree = calls_tree(load->baseline, &query,
				      &(struct call_tree_options){
					      .inverted = own->options.inverted, .like = tree },
				      NULL);
	if (old_tree && !report_summary(old_tree)->has_stacks)
		report_free(TAKE(old_tree));
	load->grid = grid_new(tree, old_tree, load->per_second, &load->spec);
	if (load->grid)
		lay_out(own, load->grid);
}

static void load_deinit(struct view_load *load)
{
	struct flame_load *own = (struct flame_load *)load;

	free(own->highlight);
	vec_deinit(&own->boxes);
	free(own->grid_rows);
}

static uint64_t box_identity(const struct screen *screen, size_t index)
{
	return report_row_identity(screen->load->grid->report,
				   own_load(screen)->boxes.items[index].row);
}

/* A cursor whose path is gone goes to the zoomed one. */
static void show(struct screen *screen)
{
	struct flame_pane *own = own_pane(screen);
	struct list_cursor *cursor = &own->pane.cursor;

	cursor->index = 0;
	for (size_t i = 0; i < own_load(screen)->boxes.count; i++) {
		if (own->zoomed && box_identity(screen, i) == own->zoom && !cursor->index)
			cursor->index = i;
		if (cursor->pinned && box_identity(screen, i) == cursor->identity) {
			cursor->index = i;
			return;
		}
	}
}

/* Which paths have rows depends on the width. */
static bool update(struct screen *screen, uint64_t *cpu_ns)
{
	(void)cpu_ns;
	if (own_load(screen)->width != screen->canvas.width)
		screen_outdate(screen, CHANGED_ROWS);
	return false;
}

static struct grid_selection selection(const struct screen *screen)
{
	const struct flame_load *own = own_load(screen);

	if (!own->boxes.count)
		return (struct grid_selection){ 0 };
	size_t row = own->boxes.items[screen_pane(screen)->cursor.index].row;

	return (struct grid_selection){ own->load.grid, own->grid_rows[row] };
}

/* The root is no function. */
static bool selected_function(const struct screen *screen, struct row_info *row)
{
	if (!screen_pane(screen)->cursor.index)
		row->function = NULL;
	return true;
}

static double percent_of_all(const struct screen *screen, size_t row)
{
	const struct flame_load *own = own_load(screen);
	const struct report *tree = own->load.grid->report;

	return 100 * report_value(tree, row, &own->weight).number /
	       report_value(tree, 0, &own->weight).number;
}

static char *aside(const struct screen *screen, const char *module)
{
	size_t row = own_load(screen)->boxes.items[screen_pane(screen)->cursor.index].row;

	return str_format("%s  %.1f%% of all", module, percent_of_all(screen, row));
}

static void select_box(struct screen *screen, size_t index)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;

	cursor->index = index;
	cursor->identity = box_identity(screen, index);
	cursor->pinned = true;
}

static void step_boxes(struct screen *screen, enum flame_way way, long steps)
{
	const struct flame_boxes *boxes = &own_load(screen)->boxes;

	for (size_t from = SIZE_MAX; boxes->count && steps-- > 0;) {
		if (from == screen_pane(screen)->cursor.index)
			break;
		from = screen_pane(screen)->cursor.index;
		select_box(screen, flame_neighbour(boxes, from, way));
	}
}

void move_in_flame(struct screen *screen, const struct grid *grid, long way)
{
	(void)grid;
	step_boxes(screen, way, 1);
	screen->moved_ns = clock_ns(CLOCK_MONOTONIC);
}

static void move(struct screen *screen, long step)
{
	step_boxes(screen, step < 0 ? FLAME_CALLER : FLAME_CALLEE, labs(step));
}

static void zoom_in(struct screen *screen)
{
	struct flame_pane *own = own_pane(screen);

	if (!own_load(screen)->boxes.count)
		return;
	select_box(screen, own->pane.cursor.index);
	own->zoomed = own->pane.cursor.index > 0;
	own->zoom = own->pane.cursor.identity;
	screen_outdate(screen, CHANGED_ROWS);
}

static bool zoom_out(struct screen *screen)
{
	if (!own_pane(screen)->zoomed)
		return false;
	own_pane(screen)->zoomed = false;
	screen_outdate(screen, CHANGED_ROWS);
	return true;
}

static void click_box(struct screen *screen, long index)
{
	if ((size_t)index == screen_pane(screen)->cursor.index)
		zoom_in(screen);
	else
		select_box(screen, index);
}

/* The choices are by name, by change if there is a baseline, and then each ratio. */
void step_flame_colouring(struct screen *screen, const struct grid *grid, long step)
{
	AUTO(strlist_deinit) struct strlist ratios = { 0 };
	long first_ratio = screen->baseline ? 2 : 1, index = by_change(screen);

	vec_each (field, &grid->fields)
		if (field->kind == FIELD_RATIO)
			strlist_add(&ratios, field->title);
	long count = first_ratio + (long)ratios.count;

	if (screen->colour_ratio && strlist_find(&ratios, screen->colour_ratio) >= 0)
		index = first_ratio + strlist_find(&ratios, screen->colour_ratio);
	index = (index + count + step) % count;
	free(screen->colour_ratio);
	screen->colour_ratio =
		index >= first_ratio ? str_dup(ratios.items[index - first_ratio]) : NULL;
	screen->colour_by_change = index > 0;
	screen_outdate(screen, CHANGED_ROWS);
	if (count == 1)
		screen_tell(screen, UI_NEWS,
			    "To colour the graph, add a ratio with =, or a baseline with b.");
}

/* A ratio is hot past its threshold or, lacking one, well above its value for the whole graph. */
static struct heat_scale make_scale(const struct grid *grid)
{
	const struct grid_field *field = &grid->fields.items[grid->sorted];

	if (grid->diff)
		return (struct heat_scale){ field, true, { -25, -5, 5, 25 } };
	if (field->kind != FIELD_RATIO)
		return (struct heat_scale){ 0 };
	double limit = report_summary(grid->report)->ratios->items[field->column.ratio].warn_above;
	double mean = grid_value(grid, 0, field).number;

	if (!isnan(limit))
		return (struct heat_scale){ field,
					    false,
					    { limit / 4, limit / 2, limit * 0.75, limit } };
	return (struct heat_scale){ field, false, { mean / 2, mean * 0.8, mean * 1.25, mean * 2 } };
}

static int heat_of(const struct screen *screen, const struct heat_scale *scale, size_t row)
{
	size_t grid_row = own_load(screen)->grid_rows[row];
	struct value value = grid_value(screen_grid(screen), grid_row, scale->field);
	int level = 0;

	if (scale->is_change) {
		struct value delta = grid_compare(screen_grid(screen), grid_row,
						  &scale->field->diff_column, DIFF_DELTA);

		if (delta.marks & VALUE_NOISE)
			return HEAT_LEVELS / 2;
		/* A path that is new has grown by no percentage. */
		if (isnan(value.number) && delta.number > 0)
			return HEAT_LEVELS - 1;
	} else if (value.marks & VALUE_THIN) {
		return HEAT_UNKNOWN;
	}
	while (level < HEAT_LEVELS - 1 && value.number > scale->limits[level])
		level++;
	return isnan(value.number) ? HEAT_UNKNOWN : level;
}

/* Without colour, what fills a box shows its extent and its heat. */
static const char *filling(const struct canvas *canvas, int heat)
{
	static const char *const fillings[HEAT_LEVELS] = { ".", ":", "=", "+", "#" };

	if (canvas->colour)
		return " ";
	return heat == HEAT_UNKNOWN ? canvas_glyph(canvas, GLYPH_RULE) : fillings[heat];
}

static enum text_attr plain_attr(const struct row_info *row)
{
	if (!row->function || row->function_flags & FUNCTION_CUT_OFF)
		return ATTR_BOX_NEUTRAL;
	if (row->module_flags & MODULE_KERNEL)
		return ATTR_BOX_KERNEL;
	return ATTR_BOX_WARM + hash_bytes(row->function, strlen(row->function)) % WARM_SHADES;
}

static bool is_found(const struct screen *screen, const struct row_info *row)
{
	const char *search = screen_pane(screen)->search;

	return search && row->function && strcasestr(row->function, search);
}

static char *box_label(struct row_info row, double percent, int room)
{
	AUTO_FREE char *share = str_format(" %.*f%%", percent < 0.95, percent);
	int left = room - (int)strlen(share);

	/* The made-up names of one module differ only after its own. */
	if (row.function_flags & FUNCTION_UNNAMED && row.function && strrchr(row.function, '+') &&
	    (int)text_width(row.function) > left)
		row.function = strrchr(row.function, '+');
	if (left < MARKED_BOX_WIDTH)
		row.module_flags = row.function_flags = 0;
	AUTO_FREE char *name = row_function_text(&row, room);

	if (left < MIN((int)text_width(name), NAME_LEAST_WIDTH))
		return TAKE(name);
	AUTO_FREE char *shortened = row_function_text(&row, left);

	return str_format("%s%s", shortened, share);
}

static void draw_narrow_callees(struct screen *screen, const struct flame_box *box, int y)
{
	struct row_writer out = { &screen->canvas, y, box->narrow_x,
				  box->narrow_x + box->narrow_width };

	writer_fill(&out, ATTR_FAINT, canvas_glyph(&screen->canvas, GLYPH_DOT));
}

static void draw_box(struct screen *screen, const struct heat_scale *scale, size_t index, int y)
{
	const struct flame_box *box = &own_load(screen)->boxes.items[index];
	struct row_info row = report_row(screen_grid(screen)->report, box->row);
	struct row_writer out = { &screen->canvas, y, box->x, box->x + box->width };
	int heat = scale->field ? heat_of(screen, scale, box->row) : HEAT_UNKNOWN;
	enum text_attr attr = heat == HEAT_UNKNOWN ? ATTR_BOX_NEUTRAL : ATTR_BOX_HEAT + heat;
	const char *edge = canvas_glyph(&screen->canvas, GLYPH_EDGE);

	if (!scale->field)
		attr = plain_attr(&row);
	if (is_found(screen, &row)) {
		attr = ATTR_BOX_FOUND;
		edge = "*";
	}
	bool selected = index == screen_pane(screen)->cursor.index;
	enum text_attr name_attr = selected ? ATTR_BOX_SELECTED : attr;

	writer_text(&out, name_attr, selected ? ">" : edge);
	AUTO_FREE char *label = box_label(row, percent_of_all(screen, box->row), writer_room(&out));

	writer_format(&out, name_attr, "%s ", label);
	writer_fill(&out, scale->field ? attr : name_attr, filling(&screen->canvas, heat));
	screen_on_click(screen, &out, box->x, click_box, (long)index);
}

static void draw_legend(struct screen *screen, const struct heat_scale *scale, int y)
{
	struct row_writer out = writer_at(&screen->canvas, y);
	char limit[TEXT_NUMBER_SIZE];

	if (screen_pane(screen)->search) {
		AUTO_FREE char *found =
			str_format("*%.1f%% match",
				   100 * calls_highlighted_share(screen_grid(screen)->report));

		writer_right(&out, ATTR_BOX_FOUND, found);
	}
	if (!scale->field) {
		writer_format(&out, ATTR_FAINT, "Width: %s. %s hang below. %s %s",
			      screen_grid(screen)->event->name,
			      screen->stacks_inverted ? "Callers" : "Callees",
			      by_change(screen) ? "The baseline"
						: canvas_glyph(&screen->canvas, GLYPH_GAP),
			      by_change(screen) ? "has no stacks."
						: "is too narrow: Enter zooms, G lists.");
		return;
	}
	writer_format(&out, ATTR_STRONG, "%s ", scale->field->title);
	for (int level = 0; level < HEAT_LEVELS; level++) {
		const char *fill = filling(&screen->canvas, level);

		writer_format(&out, ATTR_BOX_HEAT + level, "%s%s%s", fill, fill, fill);
		if (level < HEAT_LEVELS - 1 && scale->is_change)
			writer_format(&out, ATTR_PLAIN, " %+.0f%% ", scale->limits[level]);
		else if (level < HEAT_LEVELS - 1)
			writer_format(
				&out, ATTR_PLAIN, " %s ",
				value_format(limit,
					     &(struct value){ .number = scale->limits[level] },
					     STYLE_RATIO));
	}
}

static void draw(struct screen *screen, int top, int height)
{
	struct list_cursor *cursor = &screen_pane(screen)->cursor;
	const struct flame_boxes *boxes = &own_load(screen)->boxes;

	if (draw_if_stackless(screen, top, height))
		return;

	if (!boxes->count) {
		draw_emptiness(screen, top, height);
		return;
	}
	struct heat_scale scale = make_scale(screen_grid(screen));
	size_t depths = boxes->items[boxes->count - 1].depth + 1;
	size_t depth = boxes->items[cursor->index].depth;

	draw_legend(screen, &scale, top++);
	height--;
	/* Some of the selected box's callees stay in view. */
	cursor->top = scroll_top(cursor->top, MIN(depth + height / 3, depths - 1), depths, height);
	cursor->top = scroll_top(cursor->top, depth, depths, height);
	for (size_t i = 0; i < boxes->count; i++) {
		int y = boxes->items[i].depth - (int)cursor->top;

		if (y >= 0 && y < height)
			draw_box(screen, &scale, i, top + y);
		if (y >= -1 && y + 1 < height)
			draw_narrow_callees(screen, &boxes->items[i], top + y + 1);
	}
}

static const struct pane_ops ops = {
	.kind = IN_FLAME,
	.pane_size = sizeof(struct flame_pane),
	.load_size = sizeof(struct flame_load),
	.draw = draw,
	.step = move,
	.open = zoom_in,
	.prepare = prepare,
	.load = load_rows,
	.show = show,
	.selection = selection,
	.load_deinit = load_deinit,
	.update = update,
	.back = zoom_out,
	.selected_function = selected_function,
	.aside = aside,
};

void invert_stacks(struct screen *screen, long unused)
{
	(void)unused;
	screen->stacks_inverted = !screen->stacks_inverted;
	screen_pane(screen)->cursor = (struct list_cursor){ 0 };
	if (screen_pane(screen)->ops == &ops)
		own_pane(screen)->zoomed = false;
	screen_outdate(screen, CHANGED_ROWS);
}

void show_flame(struct screen *screen, long unused)
{
	(void)unused;
	if (!need_stacks(screen))
		return;
	screen_leave_stacks(screen);
	char *search = str_dup(screen_pane(screen)->search);

	screen_push(screen, &ops, &flame_view)->search = search;
	if (search)
		screen_tell(screen, UI_NEWS,
			    "Here the filter only highlights functions. "
			    "For the graph of one row, press Enter on it and then F.");
}
