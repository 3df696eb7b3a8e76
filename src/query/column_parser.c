#include "column_parser.h"

#include <string.h>
#include <strings.h>

#include "column_kinds.h"

static const char *const bound_words[] = { [BOUND_LOW] = "low", [BOUND_HIGH] = "high" };
static const char *const total_words[] = { "total" };

static bool refuse_name(const struct row_data *data, const char *name, struct error *err)
{
	struct nearest nearest = { .wanted = name };
	struct column_help known;

	if (schema_find_event(&data->scan.schema, name, NULL, NULL) >= 0)
		return error_usage(err, "%s is an event; name a measure of it, as in Estimate[%s]",
				   name, name);
	for (size_t i = 0; column_help_at(i, &known); i++)
		nearest_offer(&nearest, known.name);
	vec_each (ratio, &data->scan.schema.ratios)
		nearest_offer(&nearest, ratio->name);
	if (nearest.best)
		return error_usage(err, "no such column; did you mean %s?", nearest.best);
	return error_usage(err, "no such column, nor a ratio whose events were collected; "
				"-sc lists this view's columns");
}

static bool find_key(const struct row_data *data, int index, struct column *column,
		     struct error *err)
{
	const struct dimension *dimension = &dimensions[index];

	if (dimensions_of_waits() & DIM_BIT(index) && !data->scan.schema.has_waits)
		return error_usage(err, NO_WAITS_ADVICE);
	if (!(data->rows.dimensions & DIM_BIT(index)))
		return error_usage(err, "the rows of this view have no %s%s%s", dimension->name,
				   dimension->option ? "; add " : "",
				   dimension->option ? dimension->option : "");
	column->key = index;
	column->kind = dimension->text ? &text_key_kind : &number_key_kind;
	return true;
}

/* A ratio comes first, so that a new column never takes a name that a user has given one. */
static bool find_kind(const struct row_data *data, const char *name, struct column *column,
		      struct error *err)
{
	const struct schema *schema = &data->scan.schema;
	const struct ratio *ratio = ratio_list_find(&schema->ratios, name);
	int dimension = dimension_find(name);

	if (ratio) {
		column->kind = &ratio_kind;
		column->ratio = (int)(ratio - schema->ratios.items);
		return true;
	}
	if (!schema_check_ratio(schema, name, err))
		return false;
	if (dimension >= 0)
		return find_key(data, dimension, column, err);
	for (size_t i = 0; i < column_kind_count; i++) {
		if (strcasecmp(name, column_kinds[i].name) == 0) {
			column->kind = &column_kinds[i];
			return schema->has_waits || !column_has(column, COLUMN_WAITS) ||
			       error_usage(err, NO_WAITS_ADVICE);
		}
	}
	return refuse_name(data, name, err);
}

/* `text` is what follows the opening bracket. */
static bool find_event(const struct row_data *data, char *text, struct column *column,
		       struct error *err)
{
	if (!column_has(column, COLUMN_MEASURE))
		return error_usage(err, "this column takes no event");
	if (!text_ends_with(text, "]"))
		return error_usage(err, "expected ] after the event, as in Samples[page-faults]");
	text[strlen(text) - 1] = '\0';
	column->event = schema_find_event(&data->scan.schema, text_trim(text), &column->mode, err);
	return column->event >= 0;
}

static bool check_suffixes(const struct column *column, struct error *err)
{
	if (column->format && column_is_text(column))
		return error_usage(err, "a name takes no format");
	if (column->format == FORMAT_HEX && column->kind->style != STYLE_INTEGER)
		return error_usage(err, "only whole numbers can be hex");
	if (column->bound && !column_has(column, COLUMN_BOUNDED))
		return error_usage(
			err,
			"only Estimate, Total, %%CPU, %%Blocked, %%Queued and ratios have :low and :high");
	if (column->total && !column_has(column, COLUMN_QUANTITY))
		return error_usage(err, "only measures and ratios have a :total");
	return true;
}

static bool parse_spelling(const struct row_data *data, char *text, struct column *column,
			   struct error *err)
{
	enum column_format format = spelling_take_format(text);
	int bound = spelling_take_suffix(text, bound_words, ARRAY_SIZE(bound_words));
	bool total = spelling_take_suffix(text, total_words, ARRAY_SIZE(total_words)) == 0;
	char *event = strchr(text, '[');

	*column = (struct column){ .key = -1, .event = -1, .ratio = -1, .total = total };
	column->format = format;
	column->bound = bound < 0 ? BOUND_NONE : (enum column_bound)bound;
	if (*spelling_find_suffixes(text) && (!event || strchr(event, ']')))
		return error_usage(
			err,
			"'%s' is no format here; there are :dec, :hex, :si, :low, :high and "
			":total, and in diff :old, :new, :delta, :change and :noise",
			spelling_find_suffixes(text));
	if (event)
		*event++ = '\0';
	if (!find_kind(data, text_trim(text), column, err) ||
	    (event && !find_event(data, text_trim(event), column, err)))
		return false;
	column->total |= column_has(column, COLUMN_TOTAL);
	return check_suffixes(column, err);
}

bool column_parse(const struct row_data *data, const char *spelling, struct column *column,
		  struct error *err)
{
	AUTO_FREE char *text = str_dup(spelling);

	return parse_spelling(data, text, column, err) || error_wrap(err, "column '%s'", spelling);
}
