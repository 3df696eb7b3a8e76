#include "grid_draw.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/ellipsize.h"
#include "samptop/query/value_format.h"
#include "widths.h"

enum {
	NUMBER_WIDTH = 5,
	MARKED_WIDTH = 7,
	TITLE_MAX_WIDTH = 18,
	/* With fewer samples, a row's trend is mere noise, and so are its thin ratios. */
	TREND_MIN_SAMPLES = 20,
	RATIO_MIN_SAMPLES = 5,
};

static bool is_text(const struct grid_field *field)
{
	return field->name || field->kind == FIELD_TREND;
}

static struct width_request field_width(const struct grid *grid, size_t index, bool sorted,
					int screen_width)
{
	const struct grid_field *field = &grid->fields.items[index];
	int rank = sorted ? 0 : field->rank;

	if (field->name) {
		const struct name_column *name = field->name;
		int least = MIN(MAX(name->least, screen_width * name->percent / 100), name->most);

		return (struct width_request){ least + 1, (name->modest ? least : name->most) + 1,
					       rank };
	}
	if (field->kind == FIELD_TREND)
		return (struct width_request){ TREND_STEPS + 1, TREND_STEPS + 1, rank };
	int title = MIN((int)text_width(field->title), TITLE_MAX_WIDTH);
	int number = grid->diff || field->kind == FIELD_RATIO ? MARKED_WIDTH : NUMBER_WIDTH;
	int width = MAX(title, number) + 1 + sorted;

	return (struct width_request){ width, width, rank };
}

size_t grid_fit(struct grid *grid, int width)
{
	AUTO_FREE struct width_request *widths = mem_new(grid->fields.count, sizeof *widths);
	size_t hidden = 0;

	for (size_t i = 0; i < grid->fields.count; i++)
		widths[i] = field_width(grid, i, i == grid->sorted, width);
	widths_share(widths, grid->fields.count, width);
	for (size_t i = 0; i < grid->fields.count; i++) {
		grid->fields.items[i].width = widths[i].width;
		hidden += !widths[i].width && field_is_sortable(&grid->fields.items[i]);
	}
	return hidden;
}

/* The order must not depend on the sorting, or stepping would miss fields. So it is that of a grid
 * sorted as usual, and the fields that come and go with an event go by that event's. */
size_t grid_next_field(const struct grid *grid, int step, int width)
{
	const struct grid_field *fields = grid->fields.items;
	size_t count = grid->fields.count;
	AUTO_FREE struct width_request *widths = mem_new(count, sizeof *widths);
	bool event_shown = true;

	for (size_t i = 0; i < count; i++)
		if (fields[i].rank != RANK_COVERAGE)
			widths[i] = field_width(grid, i, i == grid->usual, width);
	widths_share(widths, count, width);
	for (size_t i = 0; i < count; i++)
		if (fields[i].kind == FIELD_EVENT && fields[i].title == grid->event->name)
			event_shown = widths[i].width;
	for (size_t i = 0; i < count; i++)
		if (fields[i].rank == RANK_COVERAGE)
			widths[i].width = event_shown;
	/* Two rounds over the fields: one for those with room, one for the others. */
	size_t turn = grid->sorted + (widths[grid->sorted].width ? 0 : count);

	for (size_t tried = 0; tried < 2 * count; tried++) {
		turn = (turn + 2 * count + step) % (2 * count);
		size_t i = turn % count;

		if (field_is_sortable(&fields[i]) &&
		    (widths[i].width ? turn < count
				     : turn >= count && fields[i].rank != RANK_UNKNOWN))
			return i;
	}
	return grid->sorted;
}

void grid_draw_heading(const struct grid *grid, size_t index, struct row_writer *out)
{
	const struct grid_field *field = &grid->fields.items[index];
	bool sorted = index == grid->sorted, rising = grid->reverse != is_text(field);
	enum text_attr attr = sorted ? ATTR_SORTED : ATTR_HEADING;
	const char *mark = sorted ? canvas_glyph(out->canvas, rising ? GLYPH_UP : GLYPH_DOWN) : " ";
	struct row_writer cell = writer_split(out, field->width);
	AUTO_FREE char *title =
		ellipsize_middle(field->title, MIN(field->width - 1, TITLE_MAX_WIDTH));

	if (is_text(field)) {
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

static bool shows_change(const struct grid *grid, const struct grid_field *field)
{
	return grid->diff && field->diff_column.part >= DIFF_DELTA;
}

static bool has_few_samples(const struct grid *grid, size_t row, double least)
{
	return !grid->diff && report_value(grid->report, row, &grid->samples).number < least;
}

/* A rise from nothing has no percentage. */
static bool is_new(const struct grid *grid, size_t row, const struct grid_field *field)
{
	return shows_change(grid, field) &&
	       grid_compare(grid, row, &field->diff_column, DIFF_DELTA).number > 0;
}

/* The number with what goes before it, shortened if it has no room. */
static char *number_text(const struct grid *grid, const struct grid_field *field,
			 const struct value *value, int width)
{
	enum number_style style =
		grid->diff ? diff_column_style(&field->diff_column) : column_style(&field->column);
	const char *doubt = value->marks & VALUE_THIN ? "~" : "";
	const char *sign = shows_change(grid, field) && value->number > 0 ? "+" : "";
	const char *unit = grid->diff && field->diff_column.part == DIFF_CHANGE ? "%" : "";
	char digits[TEXT_NUMBER_SIZE];

	if (style == STYLE_INTEGER && strcmp(field->title, "Samples") != 0)
		style = STYLE_SI;
	const char *number = value_format(digits, value, style);

	if ((int)(strlen(doubt) + strlen(sign) + strlen(number) + strlen(unit)) > width)
		number = text_si(digits, value->number);
	return str_format("%s%s%s%s", doubt, sign, number, unit);
}

static const char *mark_of(const struct value *value)
{
	if (value->marks & VALUE_NOISE)
		return "?";
	if (value->marks & VALUE_OVER)
		return "!";
	return value->marks & VALUE_APART ? "*" : " ";
}

static void draw_number(const struct grid *grid, size_t row, const struct grid_field *field,
			struct row_writer *cell)
{
	struct value value = grid_value(grid, row, field);
	bool sorted = field == &grid->fields.items[grid->sorted];

	cell->end -= sorted;
	/* A count's thinness shows in Samples. Marking each would bury the marks that matter. */
	if (field->column.ratio < 0)
		value.marks &= ~(unsigned)VALUE_THIN;
	if (isnan(value.number)) {
		writer_right(cell, ATTR_PLAIN, is_new(grid, row, field) ? "new " : "- ");
		return;
	}
	if (value.marks & VALUE_THIN && !sorted && has_few_samples(grid, row, RATIO_MIN_SAMPLES)) {
		writer_right(cell, ATTR_PLAIN, "~ ");
		return;
	}
	enum text_attr attr = value_attr(&value, shows_change(grid, field));

	writer_right(cell, attr, mark_of(&value));
	AUTO_FREE char *text = number_text(grid, field, &value, writer_room(cell));

	writer_right(cell, attr, text);
}

static void draw_margin(const struct grid *grid, size_t row, const struct grid_field *field,
			struct row_writer *cell)
{
	struct value value = grid_value(grid, row, field);
	double percent = 50 * (value.high - value.low) / value.number;
	char text[TEXT_NUMBER_SIZE] = "- ";

	if (percent < 99.5)
		snprintf(text, sizeof text, "%s%.0f%% ",
			 canvas_glyph(cell->canvas, GLYPH_PLUS_MINUS), ceil(percent));
	writer_right(cell, ATTR_PLAIN, text);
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

	if (!trend || has_few_samples(grid, row, TREND_MIN_SAMPLES))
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
		else if (field->kind == FIELD_MARGIN)
			draw_margin(grid, row, field, &cell);
		else
			draw_number(grid, row, field, &cell);
	}
}
