#include "where.h"

#include <string.h>
#include <strings.h>

#include "samptop/base/text.h"

static bool refuse_column(const char *name, struct error *err)
{
	struct nearest nearest = { .wanted = name };
	AUTO(strbuf_deinit) struct strbuf known = { 0 };

	for (unsigned dimension = 0; dimension < dimension_count; dimension++) {
		nearest_offer(&nearest, dimensions[dimension].name);
		strbuf_format(&known, "%s, ", dimensions[dimension].name);
	}
	nearest_offer(&nearest, "Event");
	if (nearest.best)
		return error_usage(err, "no key column '%s'; did you mean %s?", name, nearest.best);
	return error_usage(err, "no key column '%s'; rows are selected by %sEvent or EventId", name,
			   strbuf_text(&known));
}

static bool add_condition(struct where *where, unsigned dimension, char *value, struct error *err)
{
	uint64_t number = NUMBER_UNKNOWN;

	if (dimensions[dimension].number) {
		value = text_trim(value);
		if (*value && (!text_to_u64(value, &number) || number >= NUMBER_UNKNOWN))
			return error_usage(err, "%s takes a number, such as 1234 or 0x4d2",
					   dimensions[dimension].name);
	}
	vec_push(&where->conditions,
		 (struct where_condition){ dimension, text_safe(value), (uint32_t)number });
	where->dimensions |= DIM_BIT(dimension);
	return true;
}

static bool parse_condition(struct where *where, const char *text, struct error *err)
{
	AUTO_FREE char *copy = str_dup(text);
	char *value = strchr(copy, '=');

	if (!value)
		return error_usage(err, "expected COL=VALUE, such as Process=nginx");
	*value++ = '\0';
	const char *name = text_trim(copy);

	if (strcasecmp(name, "Event") == 0 || strcasecmp(name, "EventId") == 0) {
		strlist_add(&where->events, text_trim(value));
		return true;
	}
	int dimension = dimension_find(name);

	return dimension < 0 ? refuse_column(name, err)
			     : add_condition(where, (unsigned)dimension, value, err);
}

bool where_parse(struct where *where, const struct strlist *texts, struct error *err)
{
	for (size_t i = 0; texts && i < texts->count; i++)
		if (!parse_condition(where, texts->items[i], err))
			return error_wrap(err, "--where %s", texts->items[i]);
	return true;
}

void where_deinit(struct where *where)
{
	vec_each (condition, &where->conditions)
		free(condition->text);
	vec_deinit(&where->conditions);
	strlist_deinit(&where->events);
}

bool query_check_conditions(const struct strlist *where, struct error *err)
{
	AUTO(where_deinit) struct where parsed = { 0 };

	return where_parse(&parsed, where, err);
}

bool query_conditions_need_lines(const struct strlist *where)
{
	AUTO(where_deinit) struct where parsed = { 0 };

	return where_parse(&parsed, where, NULL) &&
	       parsed.dimensions & (dimensions_from(FROM_LOCATION) | dimensions_from(FROM_LINE) |
				    dimensions_from(FROM_INLINED));
}

static bool means_text(const struct dimension *dimension, const char *wanted, const char *text)
{
	return strcmp(wanted, text) == 0 ||
	       (*wanted && dimension->stands_for && dimension->stands_for(wanted, text));
}

bool where_allows(const struct where *where, unsigned dimension, const char *text, uint32_t number)
{
	vec_each (condition, &where->conditions) {
		if (condition->dimension != dimension)
			continue;
		if (dimensions[dimension].text
			    ? means_text(&dimensions[dimension], condition->text, text ? text : "")
			    : condition->number == number)
			return true;
	}
	return false;
}
