#include "samptop/present/grid_text.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/ellipsize.h"
#include "samptop/present/widths.h"
#include "samptop/query/value_format.h"

enum { NUMBER_WIDTH = 5, MARKED_WIDTH = 7 };
/* On a narrower screen, trends would take their room from names. */
enum { TREND_LEAST_SCREEN = 99 };

bool field_is_text(const struct grid_field *field)
{
	return field->name || field->kind == FIELD_TREND;
}

bool field_shows_change(const struct grid *grid, const struct grid_field *field)
{
	return grid->diff && field->diff_column.part >= DIFF_DELTA;
}

/* A name asks for what its rows need, and insists on its share of the screen at most. */
static struct width_request name_width(const struct grid_field *field, int screen_width)
{
	const struct name_column *name = field->name;
	int most = MIN(MAX(field->longest, (int)text_width(field->title) + 1), name->most);
	int least = MIN(MAX(name->least, screen_width * name->percent / 100), most);

	return (struct width_request){ least + 1, most + 1 };
}

static struct width_request field_width(const struct grid *grid, size_t index, bool sorted,
					int screen_width)
{
	const struct grid_field *field = &grid->fields.items[index];
	int title = MIN((int)text_width(field->title), TITLE_MAX_WIDTH);
	int number = grid->diff || field->kind == FIELD_RATIO ? MARKED_WIDTH : NUMBER_WIDTH;
	int width = field->kind == FIELD_TREND ? TREND_STEPS + 1 : MAX(title, number) + 1 + sorted;
	struct width_request request = field->name ? name_width(field, screen_width)
						   : (struct width_request){ width, width };

	request.rank = field->rank;
	if (sorted)
		request.rank = RANK_ALWAYS;
	else if (field->choice == FIELD_SHOWN)
		request.rank = MIN(field->rank, RANK_CHOSEN);
	else if (!field_is_wanted(field) ||
		 (field->kind == FIELD_TREND && screen_width < TREND_LEAST_SCREEN))
		return (struct width_request){ 0 };
	return request;
}

size_t grid_fit(struct grid *grid, int width)
{
	AUTO_FREE struct width_request *widths = mem_new(grid->fields.count, sizeof *widths);
	struct grid_field *last = NULL;
	size_t hidden = 0;

	for (size_t i = 0; i < grid->fields.count; i++)
		widths[i] = field_width(grid, i, i == grid->sorted, width);
	widths_share(widths, grid->fields.count, width);
	for (size_t i = 0; i < grid->fields.count; i++) {
		struct grid_field *field = &grid->fields.items[i];

		field->width = widths[i].width;
		width -= field->width;
		last = field->width ? field : last;
		hidden += !field->width && field_is_sortable(field);
	}
	if (last && last->name)
		last->width += MAX(width, 0);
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

/* A rise from nothing has no percentage. */
static bool is_new(const struct grid *grid, size_t row, const struct grid_field *field)
{
	return field_shows_change(grid, field) &&
	       grid_compare(grid, row, &field->diff_column, DIFF_DELTA).number > 0;
}

static const char *mark_of(const struct value *value)
{
	if (value->marks & VALUE_NOISE)
		return "?";
	if (value->marks & VALUE_OVER)
		return "!";
	return value->marks & VALUE_APART ? "*" : " ";
}

char *grid_number(const struct grid *grid, size_t row, const struct grid_field *field, int width)
{
	struct value value = grid_value(grid, row, field);
	/* A count's thinness shows in Samples. Marking each would bury the marks that matter. */
	bool thin = value.marks & VALUE_THIN && field->column.ratio >= 0;
	const char *sign = field_shows_change(grid, field) && value.number > 0 ? "+" : "";
	const char *unit = grid->diff && field->diff_column.part == DIFF_CHANGE ? "%" : "";
	char digits[TEXT_NUMBER_SIZE];

	if (isnan(value.number))
		return str_dup(is_new(grid, row, field) ? "new " : "- ");
	if (thin && field != &grid->fields.items[grid->sorted] &&
	    grid_has_few_samples(grid, row, RATIO_MIN_SAMPLES))
		return str_dup("~ ");
	bool is_nil = value.number == 0 && field->style == STYLE_RATIO;
	const char *number = is_nil ? "0" : value_format(digits, &value, field->style);

	if (field->style != STYLE_TIME &&
	    (int)(thin + strlen(sign) + strlen(number) + strlen(unit)) >= width)
		number = text_si(digits, value.number);
	return str_format("%s%s%s%s%s", thin ? "~" : "", sign, number, unit, mark_of(&value));
}

char *grid_margin(const struct grid *grid, size_t row, const struct grid_field *field,
		  const char *sign)
{
	struct value value = grid_value(grid, row, field);
	double percent = 50 * (value.high - value.low) / value.number;

	return percent < 99.5 ? str_format("%s%.0f%% ", sign, ceil(percent)) : str_dup("- ");
}

static void add_cell(struct strbuf *line, const struct grid_field *field, const char *text)
{
	int padding = MAX(field->width - (int)text_width(text), 0);

	if (field_is_text(field))
		strbuf_format(line, " %s%*s", text, MAX(padding - 1, 0), "");
	else
		strbuf_format(line, "%*s%s", padding, "", text);
}

/* Of the headings, for the row SIZE_MAX. */
static char *cell_text(const struct grid *grid, size_t row, const struct grid_field *field)
{
	if (row == SIZE_MAX) {
		AUTO_FREE char *title = ellipsize_middle(field->title, field->width - 1);

		return str_format("%s%s", title, field->name ? "" : " ");
	}
	if (field->name)
		return grid_name(grid, row, field, field->width - 1);
	return field->kind == FIELD_MARGIN ? grid_margin(grid, row, field, "+-")
					   : grid_number(grid, row, field, field->width);
}

static void add_line(const struct grid *grid, size_t row, struct strlist *lines)
{
	AUTO(strbuf_deinit) struct strbuf line = { 0 };

	vec_each (field, &grid->fields) {
		AUTO_FREE char *text = field->width ? cell_text(grid, row, field) : NULL;

		if (text)
			add_cell(&line, field, text);
	}
	while (line.length && line.data[line.length - 1] == ' ')
		strbuf_truncate(&line, line.length - 1);
	strlist_add(lines, strbuf_text(&line));
}

void grid_lines(struct grid *grid, int width, size_t row_limit, struct strlist *lines)
{
	grid_fit(grid, width);
	add_line(grid, SIZE_MAX, lines);
	for (size_t row = 0; row < MIN(grid_row_count(grid), row_limit); row++)
		add_line(grid, row, lines);
}
