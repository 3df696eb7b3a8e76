/* How a grid's columns look. A number is followed by one column for its mark, which also parts
 * it from the next. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "fit.h"
#include "fold.h"
#include "grid.h"

enum {
	NUMBER_WIDTH = 5,
	SIGNED_WIDTH = 7,
	TITLE_MAX_WIDTH = 18,
	/* Below this a trend is noise. */
	TREND_MIN_SAMPLES = 20,
};

static bool is_text(const struct field *field)
{
	return field->name || field->kind == FIELD_TREND;
}

static struct slot field_slot(const struct grid *grid, size_t index, int screen_width)
{
	const struct field *field = &grid->fields.items[index];
	bool sorted = index == grid->sorted;
	int rank = sorted ? 0 : field->rank;

	if (field->name) {
		int least = MAX(field->name->least, screen_width * field->name->percent / 100);

		return (struct slot){ MIN(least, field->name->most) + 1, field->name->most + 1,
				      rank };
	}
	if (field->kind == FIELD_TREND)
		return (struct slot){ TREND_STEPS + 1, TREND_STEPS + 1, rank };
	int title = MIN((int)text_width(field->title), TITLE_MAX_WIDTH);
	int number = grid->diff ? SIGNED_WIDTH : NUMBER_WIDTH + (field->kind == FIELD_RATIO);
	/* A number or title that ends in a mark needs a space before the next one. */
	bool after_mark = index == grid->sorted + 1 || (index && field[-1].kind == FIELD_RATIO);
	int width = MAX(title, number) + 1 + after_mark;

	return (struct slot){ width, width, rank };
}

size_t grid_fit(struct grid *grid, int width)
{
	AUTO_FREE struct slot *slots = mem_new(grid->fields.count, sizeof *slots);
	size_t hidden = 0;

	for (size_t i = 0; i < grid->fields.count; i++)
		slots[i] = field_slot(grid, i, width);
	fit_slots(slots, grid->fields.count, width);
	for (size_t i = 0; i < grid->fields.count; i++) {
		grid->fields.items[i].width = slots[i].width;
		hidden += !slots[i].width && field_is_sortable(&grid->fields.items[i]);
	}
	return hidden;
}

void grid_draw_heading(const struct grid *grid, size_t index, struct pen *pen)
{
	const struct field *field = &grid->fields.items[index];
	bool sorted = index == grid->sorted, rising = grid->reverse != is_text(field);
	enum ink ink = sorted ? INK_SORTED : INK_HEADING;
	const char *mark = sorted ? canvas_glyph(pen->canvas, rising ? GLYPH_UP : GLYPH_DOWN) : " ";
	struct pen cell = pen_split(pen, field->width);
	AUTO_FREE char *title = fold_middle(field->title, MIN(field->width - 1, TITLE_MAX_WIDTH));

	if (is_text(field)) {
		pen_format(&cell, ink, " %s%s", title, mark);
	} else {
		pen_right(&cell, ink, mark);
		pen_right(&cell, ink, title);
	}
	pen_fill(&cell, ink, " ");
}

static enum ink value_ink(const struct value *value, bool is_change)
{
	/* Thin rows come and go at every refresh, and a change of ink costs a dozen bytes. */
	if (value->marks & (VALUE_THIN | VALUE_NOISE))
		return is_change ? INK_FAINT : INK_PLAIN;
	if (is_change && fabs(value->number) > 0)
		return value->number > 0 ? INK_BAD : INK_GOOD;
	return value->marks & VALUE_OVER ? INK_BAD : INK_PLAIN;
}

/* A rise from nothing has no percentage. */
static bool is_new(const struct grid *grid, size_t row, const struct field *field)
{
	struct diff_column delta = field->diff_column;

	delta.part = DIFF_DELTA;
	return diff_value(grid->diff, row, &delta).number > 0;
}

static void draw_number(const struct grid *grid, size_t row, const struct field *field,
			struct pen *cell)
{
	struct value value = grid_value(grid, row, field);
	enum number_style style =
		grid->diff ? diff_column_style(&field->diff_column) : column_style(&field->column);
	bool is_change = grid->diff && field->diff_column.part >= DIFF_DELTA;
	bool is_percent = is_change && field->diff_column.part == DIFF_CHANGE;
	bool is_samples = strcmp(field->title, "Samples") == 0;
	bool known = !isnan(value.number);
	/* A count's thinness shows in Samples. Marking each would bury the marks that matter. */
	unsigned doubts = field->column.ratio >= 0 ? VALUE_THIN | VALUE_NOISE : VALUE_NOISE;
	const char *doubt = known && value.marks & doubts ? "~" : "";
	const char *sign = is_change && value.number > 0 ? "+" : "";
	const char *unit = is_percent && known ? "%" : "";
	char digits[TEXT_NUMBER_SIZE], text[TEXT_NUMBER_SIZE + 4];

	if (style == STYLE_INTEGER && !is_samples)
		style = STYLE_SI;
	value.marks &= doubts | VALUE_OVER | VALUE_APART;
	const char *plain = value_format(digits, &value, style);

	if (snprintf(text, sizeof text, "%s%s%s%s", doubt, sign, plain, unit) >= pen_room(cell))
		snprintf(text, sizeof text, "%s%s%s%s", doubt, sign,
			 text_si(digits, is_percent ? round(value.number) : value.number), unit);
	if (is_percent && !known && is_new(grid, row, field))
		snprintf(text, sizeof text, "new");
	enum ink ink = value_ink(&value, is_change);

	pen_right(cell, ink,
		  value.marks & VALUE_OVER             ? "!"
		  : known && value.marks & VALUE_APART ? "?"
						       : " ");
	pen_right(cell, ink, text);
}

static void draw_spread(const struct grid *grid, size_t row, const struct field *field,
			struct pen *cell)
{
	struct value value = grid_value(grid, row, field);
	double percent = 50 * (value.high - value.low) / value.number;
	char text[TEXT_NUMBER_SIZE] = "- ";

	if (percent < 99.5)
		snprintf(text, sizeof text, "%s%.0f%% ",
			 canvas_glyph(cell->canvas, GLYPH_PLUS_MINUS), ceil(percent));
	pen_right(cell, INK_PLAIN, text);
}

/* With few heights, sampling noise leaves a steady row flat, and nothing to redraw. */
static double coarse(double share)
{
	return share > 0 ? MAX(round(share * 3) / 3, 0.01) : 0;
}

static void draw_trend(const struct grid *grid, size_t row, const struct trend *trend,
		       struct pen *cell)
{
	double shares[TREND_STEPS];

	vec_each (field, &grid->fields)
		if (strcmp(field->title, "Samples") == 0 &&
		    grid_value(grid, row, field).number < TREND_MIN_SAMPLES)
			return;
	trend_shares(trend, grid_row(grid, row).identity, shares);
	pen_split(cell, 1);
	for (size_t i = 0; i < TREND_STEPS; i++)
		pen_text(cell, INK_ACCENT, canvas_bar(cell->canvas, coarse(shares[i])));
}

static void draw_name(const struct grid *grid, size_t row, const struct field *field,
		      struct pen *cell)
{
	struct row_info info = grid_row(grid, row);

	pen_split(cell, 1);
	AUTO_FREE char *text = field->name->text(&info, pen_room(cell));

	pen_text(cell, INK_PLAIN, text);
}

void grid_draw_row(const struct grid *grid, size_t row, const struct trend *trend, struct pen *pen)
{
	vec_each (field, &grid->fields) {
		if (field->kind == FIELD_BLANK)
			return;
		struct pen cell = pen_split(pen, field->width);

		if (row == SIZE_MAX || !pen_room(&cell))
			continue;
		if (field->kind == FIELD_NAME)
			draw_name(grid, row, field, &cell);
		else if (field->kind == FIELD_TREND)
			draw_trend(grid, row, trend, &cell);
		else if (field->kind == FIELD_SPREAD)
			draw_spread(grid, row, field, &cell);
		else
			draw_number(grid, row, field, &cell);
	}
}
