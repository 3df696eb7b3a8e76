/* The flame graph: a box per call path, as wide as its share of the current event. */
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "fit.h"
#include "screen.h"

enum { HEAT_UNKNOWN = -1 };
/* A narrower box has no room to spare for `[k]`. */
enum { MARKED_BOX_WIDTH = 14 };

/* How boxes are coloured. Each level of heat but the last ends at its limit. */
struct scale {
	const struct field *field; /* NULL: by name */
	bool is_change;
	double limits[HEAT_LEVELS - 1];
};

void flame_deinit(struct flame *flame)
{
	vec_deinit(&flame->boxes);
	vec_deinit(&flame->grid_rows);
	free(flame->colouring);
}

static size_t find_path(const struct report *tree, uint64_t identity)
{
	for (size_t row = 0; row < report_row_count(tree); row++)
		if (report_row_identity(tree, row) == identity)
			return row;
	return 0;
}

static void lay_out(struct ui *ui)
{
	struct flame *flame = &ui->flame;
	struct cursor *cursor = &current_place(ui)->cursor;
	const struct report *tree = ui->grid.report;

	flame->boxes.count = 0;
	if (!grid_row_count(&ui->grid) || !(report_value(tree, 0, &flame->weight).number > 0))
		return;
	size_t zoom = flame->zoomed ? find_path(tree, flame->zoom) : 0;

	flame_layout(&flame->boxes, tree, &flame->weight, zoom, ui->canvas.width);
	cursor->index = calls_node(tree, zoom).depth;
	for (size_t i = 0; cursor->pinned && i < flame->boxes.count; i++)
		if (report_row(tree, flame->boxes.items[i].row).identity == cursor->identity)
			cursor->index = i;
}

static bool by_change(const struct ui *ui)
{
	return ui->baseline && ui->flame.colouring &&
	       strcmp(ui->flame.colouring, FLAME_BY_CHANGE) == 0;
}

/* A comparison has its own order of rows, and the paths of the old tree among them. */
static void map_rows(struct ui *ui)
{
	size_t count = report_row_count(ui->grid.report);

	vec_reserve(&ui->flame.grid_rows, count);
	for (size_t i = 0, row; i < grid_row_count(&ui->grid); i++)
		if (grid_source(&ui->grid, i, &row) == ui->grid.report)
			ui->flame.grid_rows.items[row] = i;
}

static void arrange(struct ui *ui)
{
	/* The detail line explains the sorted column, so that is the one that gives the colours. */
	char change[] = "Change";
	struct sorting sorting = { by_change(ui) ? change : ui->flame.colouring,
				   ui->sorting.event };
	struct grid_spec spec = place_spec(ui);

	if (!sorting.id && sorting.event)
		sorting.id = sorting.event;
	spec.view = &callers_view;
	spec.sorting = &sorting;
	spec.fixed_order = true;
	grid_arrange(&ui->grid, &spec);
	if (!grid_row_count(&ui->grid))
		return;
	AUTO_FREE char *weight = str_format("Estimate[%s]", ui->grid.event->name);

	report_column(ui->grid.report, weight, &ui->flame.weight, NULL);
	map_rows(ui);
	lay_out(ui);
}

static void load(struct ui *ui)
{
	struct query query = place_query(ui);

	if (!window_has_stacks(ui)) {
		load_without_stacks(ui);
		return;
	}
	ui->grid.report = calls_tree(ui->timeline, &query, NULL, &ui->failure);
	query.span = SPAN_ALL;
	if (by_change(ui) && !ui->old_report)
		ui->old_report = calls_tree(&ui->baseline->timeline, &query, NULL, NULL);
	if (by_change(ui) && ui->grid.report && ui->old_report &&
	    report_summary(ui->old_report)->has_stacks)
		ui->grid.diff = diff_new(ui->old_report, ui->grid.report, place_compares_rates(ui));
	arrange(ui);
}

static struct selection selection(const struct ui *ui)
{
	const struct flame *flame = &ui->flame;

	if (!flame->boxes.count)
		return (struct selection){ 0 };
	size_t row = flame->boxes.items[current_place(ui)->cursor.index].row;

	return (struct selection){ &ui->grid, flame->grid_rows.items[row] };
}

static void select_box(struct ui *ui, size_t index)
{
	struct cursor *cursor = &current_place(ui)->cursor;

	cursor->index = index;
	cursor->identity = report_row(ui->grid.report, ui->flame.boxes.items[index].row).identity;
	cursor->pinned = true;
}

void move_in_flame(struct ui *ui, long way)
{
	if (ui->flame.boxes.count)
		select_box(ui,
			   flame_neighbour(&ui->flame.boxes, current_place(ui)->cursor.index, way));
}

static void move(struct ui *ui, long step)
{
	for (size_t i = 0; i < MIN((size_t)labs(step), ui->flame.boxes.count); i++)
		move_in_flame(ui, step < 0 ? FLAME_CALLER : FLAME_CALLEE);
}

static void zoom_in(struct ui *ui, long unused)
{
	const struct cursor *cursor = &current_place(ui)->cursor;

	(void)unused;
	if (!ui->flame.boxes.count)
		return;
	select_box(ui, cursor->index);
	ui->flame.zoomed = cursor->index > 0;
	ui->flame.zoom = cursor->identity;
	lay_out(ui);
}

bool flame_zoom_out(struct ui *ui)
{
	if (!ui->flame.zoomed)
		return false;
	ui->flame.zoomed = false;
	lay_out(ui);
	return true;
}

static void click_box(struct ui *ui, long index)
{
	if ((size_t)index == current_place(ui)->cursor.index)
		zoom_in(ui, 0);
	else
		select_box(ui, index);
}

void show_flame(struct ui *ui, long unused)
{
	(void)unused;
	if (!need_stacks(ui))
		return;
	place_leave_stacks(ui);
	char *search = str_dup(current_place(ui)->search);

	place_push(ui, &flame_pane, NULL)->search = search;
	if (search)
		ui_tell(ui, UI_NEWS,
			"Here the filter only highlights functions. "
			"For the graph of one row, press Enter on it and then F.");
	ui->flame.zoomed = false;
	place_reset(ui);
}

void step_flame_colouring(struct ui *ui, long step)
{
	AUTO(strlist_deinit) struct strlist choices = { 0 };

	strlist_add(&choices, "");
	if (ui->baseline)
		strlist_add(&choices, FLAME_BY_CHANGE);
	vec_each (field, &ui->grid.fields)
		if (field->kind == FIELD_RATIO)
			strlist_add(&choices, field->title);
	long count = (long)choices.count;
	long index = ui->flame.colouring ? strlist_find(&choices, ui->flame.colouring) : 0;

	index = (MAX(index, 0) + count + step) % count;
	free(ui->flame.colouring);
	ui->flame.colouring = index ? str_dup(choices.items[index]) : NULL;
	ui->stale = true;
	if (count == 1)
		ui_tell(ui, UI_NEWS,
			"To colour the graph, add a ratio with =, or a baseline with b.");
}

/* A ratio is hot past its threshold or, lacking one, well above its value for the whole graph. */
static struct scale make_scale(const struct ui *ui)
{
	const struct field *field = &ui->grid.fields.items[ui->grid.sorted];

	if (ui->grid.diff)
		return (struct scale){ field, true, { -25, -5, 5, 25 } };
	if (field->kind != FIELD_RATIO)
		return (struct scale){ 0 };
	double limit = place_summary(ui)->ratios->items[field->column.ratio].warn_above;
	double mean = grid_value(&ui->grid, 0, field).number;

	if (!isnan(limit))
		return (struct scale){ field,
				       false,
				       { limit / 4, limit / 2, limit * 0.75, limit } };
	return (struct scale){ field, false, { mean / 2, mean * 0.8, mean * 1.25, mean * 2 } };
}

static int heat_of(const struct ui *ui, const struct scale *scale, size_t row)
{
	size_t grid_row = ui->flame.grid_rows.items[row];
	struct value value = grid_value(&ui->grid, grid_row, scale->field);
	int level = 0;

	if (scale->is_change) {
		struct value delta = grid_value(&ui->grid, grid_row, scale->field - 1);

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

static enum ink plain_ink(const struct row_info *row)
{
	if (!row->function || row->function_flags & FUNCTION_CUT_OFF)
		return INK_BOX_NEUTRAL;
	if (row->module_flags & MODULE_KERNEL)
		return INK_BOX_KERNEL;
	return INK_BOX_WARM + hash_bytes(row->function, strlen(row->function)) % WARM_SHADES;
}

static bool is_found(const struct ui *ui, const struct row_info *row)
{
	const char *search = current_place(ui)->search;

	return search && row->function && strcasestr(row->function, search);
}

static void draw_box(struct ui *ui, const struct scale *scale, size_t index, int y)
{
	const struct flame_box *box = &ui->flame.boxes.items[index];
	struct row_info row = report_row(ui->grid.report, box->row);
	struct pen pen = { &ui->canvas, y, box->x, box->x + box->width };
	int heat = scale->field ? heat_of(ui, scale, box->row) : HEAT_UNKNOWN;
	enum ink ink = heat == HEAT_UNKNOWN ? INK_BOX_NEUTRAL : INK_BOX_HEAT + heat;
	const char *edge = canvas_glyph(&ui->canvas, GLYPH_EDGE);

	if (!scale->field)
		ink = plain_ink(&row);
	if (is_found(ui, &row)) {
		ink = INK_BOX_FOUND;
		edge = "*";
	}
	bool selected = index == current_place(ui)->cursor.index;
	enum ink name_ink = selected ? INK_BOX_SELECTED : ink;

	pen_text(&pen, name_ink, selected ? ">" : edge);
	if (pen_room(&pen) < MARKED_BOX_WIDTH)
		row.module_flags = 0;
	AUTO_FREE char *name = row_function_text(&row, pen_room(&pen));

	pen_format(&pen, name_ink, "%s ", pen_room(&pen) > 2 ? name : "");
	pen_fill(&pen, scale->field ? ink : name_ink, filling(&ui->canvas, heat));
	add_hotspot(ui, &pen, box->x, click_box, (long)index);
}

double flame_selected_percent(const struct ui *ui)
{
	size_t row = ui->flame.boxes.items[current_place(ui)->cursor.index].row;

	return 100 * report_value(ui->grid.report, row, &ui->flame.weight).number /
	       report_value(ui->grid.report, 0, &ui->flame.weight).number;
}

/* The share of the graph below the functions that match, each sample counted once. */
static double found_percent(const struct ui *ui)
{
	const struct report *tree = ui->grid.report;
	double found = 0;

	for (size_t row = 0; row != CALL_NONE;) {
		struct row_info info = report_row(tree, row);
		size_t next = calls_node(tree, row).first_child;

		if (row && is_found(ui, &info)) {
			found += report_value(tree, row, &ui->flame.weight).number;
			next = CALL_NONE;
		}
		for (; next == CALL_NONE && row != CALL_NONE; row = calls_node(tree, row).parent)
			next = calls_node(tree, row).next_sibling;
		row = next;
	}
	return 100 * found / report_value(tree, 0, &ui->flame.weight).number;
}

static void draw_legend(struct ui *ui, const struct scale *scale, int y)
{
	struct pen pen = pen_at(&ui->canvas, y);
	char limit[TEXT_NUMBER_SIZE];

	if (current_place(ui)->search) {
		AUTO_FREE char *found = str_format("*%.1f%% match", found_percent(ui));

		pen_right(&pen, INK_BOX_FOUND, found);
	}
	if (!scale->field) {
		pen_format(&pen, INK_FAINT, "Width: %s. Callees hang below their callers. %s",
			   ui->grid.event->name,
			   by_change(ui) ? "The baseline has no stacks." : "");
		return;
	}
	pen_format(&pen, INK_STRONG, "%s ", scale->field->title);
	for (int level = 0; level < HEAT_LEVELS; level++) {
		const char *fill = filling(&ui->canvas, level);

		pen_format(&pen, INK_BOX_HEAT + level, "%s%s%s", fill, fill, fill);
		if (level < HEAT_LEVELS - 1 && scale->is_change)
			pen_format(&pen, INK_PLAIN, " %+.0f%% ", scale->limits[level]);
		else if (level < HEAT_LEVELS - 1)
			pen_format(&pen, INK_PLAIN, " %s ",
				   value_format(limit,
						&(struct value){ .number = scale->limits[level] },
						STYLE_RATIO));
	}
}

static void draw(struct ui *ui, int top, int height)
{
	struct cursor *cursor = &current_place(ui)->cursor;
	const struct flame_boxes *boxes = &ui->flame.boxes;

	if (!draw_unless_stackless(ui, top, height))
		return;
	if (boxes->count && boxes->items[0].width != ui->canvas.width)
		lay_out(ui);
	if (!boxes->count) {
		draw_emptiness(ui, top, height);
		return;
	}
	struct scale scale = make_scale(ui);
	size_t depths = boxes->items[boxes->count - 1].depth + 1;
	size_t depth = boxes->items[cursor->index].depth;

	draw_legend(ui, &scale, top++);
	height--;
	/* Some of the selected box's callees stay in view. */
	cursor->top = fit_scroll(cursor->top, MIN(depth + height / 3, depths - 1), depths, height);
	cursor->top = fit_scroll(cursor->top, depth, depths, height);
	for (size_t i = 0; i < boxes->count; i++) {
		int y = boxes->items[i].depth - (int)cursor->top;

		if (y >= 0 && y < height)
			draw_box(ui, &scale, i, top + y);
	}
}

const struct pane flame_pane = { IN_FLAME, draw, move, zoom_in, load, arrange, selection };
