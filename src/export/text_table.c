/* A table for people: aligned by display width, with marks beside the numbers and a legend. */
#include <string.h>
#include <strings.h>

#include "formats.h"
#include "samptop/base/ellipsize.h"
#include "samptop/query/value_format.h"

/* A name in the last column is never cut, as nothing follows that it could push aside. */
enum { MAX_NAME_WIDTH = 60, GAP = 2 };

static const struct {
	unsigned mark;
	char sign;
	bool leads;
	const char *meaning;
} signs[] = {
	{ VALUE_THIN, '~', true, "too few samples to trust" },
	{ VALUE_OVER, '!', false, "over its threshold" },
	{ VALUE_APART, '*', false, "events not measured together" },
	{ VALUE_NOISE, '?', false, "change within the noise" },
};

/* Signs that trail get room of their own, so that the digits stay in line. */
struct column_widths {
	size_t width, trail_width;
};

struct table_printer {
	const struct table *table;
	struct column_widths *column_widths;
	unsigned marks_used;
	bool names_cut;
	struct strbuf line, cell;
};

static size_t add_signs(struct strbuf *out, unsigned marks, bool leading)
{
	size_t before = out->length;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (marks & signs[i].mark && signs[i].leads == leading)
			strbuf_append(out, &signs[i].sign, 1);
	return out->length - before;
}

/* Leaves the text in `cell`, and returns the number of signs at its end. */
static size_t format_cell(struct table_printer *printer, size_t row, size_t column)
{
	const struct table *table = printer->table;
	struct value value = table->value(table, row, column);
	char number[TEXT_NUMBER_SIZE];
	const char *text = value_format(number, &value, table->columns[column].style);
	unsigned marks = strcmp(text, "-") == 0 ? 0 : value.marks;

	printer->marks_used |= marks;
	strbuf_truncate(&printer->cell, 0);
	add_signs(&printer->cell, marks, true);
	strbuf_add(&printer->cell, text);
	return add_signs(&printer->cell, marks, false);
}

static void widen(size_t *width, size_t wanted)
{
	if (wanted > *width)
		*width = wanted;
}

static void find_widths(struct table_printer *printer)
{
	const struct table *table = printer->table;

	for (size_t row = 0; row < table->row_count; row++) {
		for (size_t column = 0; column < table->column_count; column++) {
			struct column_widths *widths = &printer->column_widths[column];
			size_t trail = format_cell(printer, row, column);
			size_t width = text_width(printer->cell.data) - trail;

			widen(&widths->width, width < MAX_NAME_WIDTH ? width : MAX_NAME_WIDTH);
			widen(&widths->trail_width, trail);
		}
	}
	for (size_t column = 0; column < table->column_count; column++)
		widen(&printer->column_widths[column].width,
		      text_width(table->columns[column].header));
}

static void pad(struct strbuf *line, size_t count)
{
	static const char spaces[] = "                ";

	for (size_t part; count; count -= part) {
		part = count < strlen(spaces) ? count : strlen(spaces);
		strbuf_append(line, spaces, part);
	}
}

static void add_ellipsized(struct table_printer *printer, size_t column, const char *text)
{
	bool function = strcasecmp(printer->table->columns[column].header, "Function") == 0;
	size_t width = printer->column_widths[column].width;
	AUTO_FREE char *shortened =
		(function ? ellipsize_function : ellipsize_middle)(text, (int)width);

	strbuf_add(&printer->line, shortened);
	pad(&printer->line, width - text_width(shortened));
	printer->names_cut = true;
}

static void add_cell(struct table_printer *printer, size_t column, const char *text, size_t trail)
{
	const struct column_widths *widths = &printer->column_widths[column];
	struct strbuf *line = &printer->line;
	size_t width = text_width(text) - trail;

	if (column == printer->table->column_count - 1 && printer->table->columns[column].is_text) {
		strbuf_add(line, text);
	} else if (width > widths->width) {
		add_ellipsized(printer, column, text);
	} else if (printer->table->columns[column].is_text) {
		strbuf_add(line, text);
		pad(line, widths->width - width);
	} else {
		pad(line, widths->width - width);
		strbuf_add(line, text);
	}
	pad(line, widths->trail_width - trail + GAP);
}

static void end_line(FILE *out, struct strbuf *line)
{
	size_t length = line->length;

	while (length && line->data[length - 1] == ' ')
		length--;
	fwrite(strbuf_text(line), 1, length, out);
	fputc('\n', out);
	strbuf_truncate(line, 0);
}

static void write_legend(FILE *out, struct table_printer *printer)
{
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (printer->marks_used & signs[i].mark)
			strbuf_format(&printer->line, "%c %s   ", signs[i].sign, signs[i].meaning);
	if (printer->names_cut)
		strbuf_add(&printer->line, "long names are cut (whole with --format csv)");
	if (printer->line.length) {
		fputc('\n', out);
		end_line(out, &printer->line);
	}
}

void write_text_table(FILE *out, const struct table *table)
{
	AUTO_FREE struct column_widths *column_widths =
		mem_new(table->column_count, sizeof *column_widths);
	struct table_printer printer = { .table = table, .column_widths = column_widths };

	find_widths(&printer);
	for (size_t column = 0; column < table->column_count; column++)
		add_cell(&printer, column, table->columns[column].header, 0);
	end_line(out, &printer.line);
	for (size_t row = 0; row < table->row_count && !ferror(out); row++) {
		for (size_t column = 0; column < table->column_count; column++) {
			size_t trail = format_cell(&printer, row, column);

			add_cell(&printer, column, printer.cell.data, trail);
		}
		end_line(out, &printer.line);
	}
	write_legend(out, &printer);
	strbuf_deinit(&printer.line);
	strbuf_deinit(&printer.cell);
}
