/* Tables for programs: CSV and JSON, which hold the same plain numbers. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "formats.h"

enum { SIGNIFICANT_DIGITS = 9 };

/* Counts are whole, and so is whatever has no digits left for a fraction. */
static bool as_whole(double number, enum number_style style, int64_t *whole)
{
	if (fabs(number) >= 0x1p63)
		return false;
	*whole = llround(number);
	return style == STYLE_INTEGER || style == STYLE_HEX || (double)*whole == number ||
	       fabs(number) >= 1e8;
}

/* A spreadsheet runs text that begins like a formula, quoted or not, but shows what follows an
 * apostrophe as it is. Some split at semicolons. */
static void write_csv_text(FILE *out, const char *text)
{
	char first = text[strspn(text, " ")];
	bool formula = first && strchr("=+-@", first);
	bool quoted = formula || strpbrk(text, "\",;");

	if (!quoted) {
		fputs(text, out);
		return;
	}
	fputs(formula ? "\"'" : "\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

static void write_csv_value(FILE *out, const struct table *table, size_t row, size_t column)
{
	struct value value = table->value(table, row, column);
	int64_t whole;

	if (value.text && *value.text)
		write_csv_text(out, value.text);
	else if (value.text || !isfinite(value.number))
		/* Readers skip a blank line. */
		fputs(table->column_count == 1 ? "\"\"" : "", out);
	else if (as_whole(value.number, table->columns[column].style, &whole))
		fprintf(out, "%" PRId64, whole);
	else
		fprintf(out, "%.*g", SIGNIFICANT_DIGITS, value.number);
}

void write_csv(FILE *out, const struct table *table)
{
	for (size_t column = 0; column < table->column_count; column++) {
		write_csv_text(out, table->columns[column].spelling);
		fputc(column + 1 < table->column_count ? ',' : '\n', out);
	}
	for (size_t row = 0; row < table->row_count && !ferror(out); row++) {
		for (size_t column = 0; column < table->column_count; column++) {
			write_csv_value(out, table, row, column);
			fputc(column + 1 < table->column_count ? ',' : '\n', out);
		}
	}
}

static json_t *json_value(const struct table *table, size_t row, size_t column)
{
	struct value value = table->value(table, row, column);
	int64_t whole;

	if (value.text)
		return json_string(value.text);
	if (!isfinite(value.number))
		return json_null();
	if (as_whole(value.number, table->columns[column].style, &whole))
		return json_integer(whole);
	return json_real(value.number);
}

void write_json(FILE *out, const struct table *table)
{
	json_t *object = json_object();

	fputc('[', out);
	for (size_t row = 0; row < table->row_count && !ferror(out); row++) {
		for (size_t column = 0; column < table->column_count; column++)
			json_object_set_new(object, table->columns[column].spelling,
					    json_value(table, row, column));
		fputs(row ? ",\n  " : "\n  ", out);
		json_dumpf(object, out, JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	}
	fputs(table->row_count ? "\n]\n" : "]\n", out);
	json_decref(object);
}
