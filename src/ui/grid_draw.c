#include "grid_draw.h"

#include <sys/param.h>

#include "samptop/base/ellipsize.h"

/* With fewer samples, a row's trend is mere noise. */
enum { TREND_MIN_SAMPLES = 20 };

void grid_draw_heading(const struct grid *grid, size_t index, struct row_writer *out)
{
	const struct grid_field *field = &grid->fields.items[index];
	bool sorted = index == grid->sorted, rising = grid->reverse != field_is_text(field);
	enum text_attr attr = sorted ? ATTR_SORTED : ATTR_HEADING;
	const char *mark = sorted ? canvas_glyph(out->canvas, rising ? GLYPH_UP : GLYPH_DOWN) : " ";
	struct row_writer cell = writer_split(out, field->width);
	AUTO_FREE char *title =
		ellipsize_middle(field->title, MIN(field->width - 1, TITLE_MAX_WIDTH));

	if (field_is_text(field)) {
		writer_format(&cell, attr, " %s%s", title, mark);
	} else {
		writer_right(&cell, attr, sorted ? " " : "");
		writer_right(&cell, attr, mark);
		writer_right(&cell, attr, title);
	}
	writer_fill(&cell, attr, " ");
}

static enum text_attr value_attr(const struct value *value, bool is_change)
{
	/* Thin rows come and go at every refresh, and new attributes cost a dozen bytes. */
	if (value->marks & (VALUE_THIN | VALUE_NOISE))
		return is_change ? ATTR_FAINT : ATTR_PLAIN;
	if (is_change && fabs(value->number) > 0)
		return value->number > 0 ? ATTR_BAD : ATTR_GOOD;
	return value->marks & VALUE_OVER ? ATTR_BAD : ATTR_PLAIN;
}

static void draw_number(const struct grid *grid, size_t row, const struct grid_field *field,
			struct row_writer *cell)
{
	struct value value = grid_value(grid, row, field);

	cell->end -= field == &grid->fields.items[grid->sorted];
	AUTO_FREE char *text = field->kind == FIELD_MARGIN
				       ? grid_margin(grid, row, field,
						     canvas_glyph(cell->canvas, GLYPH_PLUS_MINUS))
				       : grid_number(grid, row, field, writer_room(cell));

	if (field->column.ratio < 0)
		value.marks &= ~(unsigned)VALUE_THIN;
	writer_right(cell, value_attr(&value, field_shows_change(grid, field)), text);
}

/* With few heights, sampling noise leaves a steady row flat, and nothing to redraw. */
static double coarse(double share)
{
	return share > 0 ? MAX(round(share * 3) / 3, 0.01) : 0;
}

static void draw_trend(const struct grid *grid, size_t row, const struct trend *trend,
		       struct row_writer *cell)
{
	double shares[TREND_STEPS];

	if (!trend || grid_has_few_samples(grid, row, TREND_MIN_SAMPLES))
		return;
	trend_shares(trend, grid_row_identity(grid, row), shares);
	writer_split(cell, 1);
	for (size_t i = 0; i < TREND_STEPS; i++)
		writer_text(cell, ATTR_ACCENT, canvas_bar(cell->canvas, coarse(shares[i])));
}

static void draw_name(const struct grid *grid, size_t row, const struct grid_field *field,
		      struct row_writer *cell)
{
	writer_split(cell, 1);
	AUTO_FREE char *text = grid_name(grid, row, field, writer_room(cell));

	writer_text(cell, ATTR_PLAIN, text);
}

void grid_draw_row(const struct grid *grid, size_t row, const struct trend *trend,
		   struct row_writer *out)
{
	vec_each (field, &grid->fields) {
		if (field->kind == FIELD_BLANK)
			return;
		struct row_writer cell = writer_split(out, field->width);

		if (row == SIZE_MAX || !writer_room(&cell))
			continue;
		if (field->kind == FIELD_NAME)
			draw_name(grid, row, field, &cell);
		else if (field->kind == FIELD_TREND)
			draw_trend(grid, row, trend, &cell);
		else
			draw_number(grid, row, field, &cell);
	}
}
