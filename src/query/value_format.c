#include "samptop/query/value_format.h"

#include <stdio.h>

#include "samptop/base/strings.h"

/* Beyond this, the digits of a double are made up. */
#define LARGEST_PLAIN 1e18

/* At least three significant digits from 1 up, and two below. */
static void format_ratio(char out[TEXT_NUMBER_SIZE], double number)
{
	double size = fabs(number);
	int decimals = size >= 999.95 ? 0 : size >= 9.995 ? 1 : 2;

	if (size > 0 && size < 0.0995)
		snprintf(out, TEXT_NUMBER_SIZE, size < 0.000995 ? "%.0e" : "%.3f", number);
	else
		snprintf(out, TEXT_NUMBER_SIZE, "%.*f", decimals, number + 0.0);
}

struct time_unit {
	const char *name;
	double ns;
	/* For three significant digits. */
	int decimals;
};

static struct time_unit unit_for(double ns)
{
	static const struct time_unit units[] = { { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	double size = fabs(ns);
	struct time_unit unit = units[size == 0 || size >= 999.5e6 ? 2 : size >= 999.5e3];

	if (size > 0)
		unit.decimals = size < 9.995 * unit.ns ? 2 : size < 99.95 * unit.ns;
	return unit;
}

/* In five columns, up to 9999 s. */
static void format_time(char out[TEXT_NUMBER_SIZE], double ns)
{
	struct time_unit unit = unit_for(ns);
	int decimals = unit.decimals - (unit.decimals && unit.name[1]);

	snprintf(out, TEXT_NUMBER_SIZE, "%.*f%s", decimals, ns / unit.ns + 0.0, unit.name);
}

char *value_format_time(const struct value *ns)
{
	struct time_unit unit = unit_for(ns->number == 0 && ns->high > 0 ? ns->high : ns->number);
	int decimals = unit.decimals;

	if (!(ns->low < ns->high))
		return str_format("%.*f %s", decimals, ns->number / unit.ns, unit.name);
	return str_format("%.*f %s (%.*f-%.*f)", decimals, ns->number / unit.ns, unit.name,
			  decimals, ns->low / unit.ns, decimals, ns->high / unit.ns);
}

const char *value_format(char out[TEXT_NUMBER_SIZE], const struct value *value,
			 enum number_style style)
{
	double number = value->number;

	if (value->text)
		return value->text;
	if (!isfinite(number))
		return "-";
	if (fabs(number) >= LARGEST_PLAIN)
		snprintf(out, TEXT_NUMBER_SIZE, "%.3g", number);
	else if (style == STYLE_INTEGER)
		snprintf(out, TEXT_NUMBER_SIZE, "%lld", llrint(number));
	else if (style == STYLE_HEX)
		snprintf(out, TEXT_NUMBER_SIZE, "%s0x%llx", number < 0 ? "-" : "",
			 (unsigned long long)llrint(fabs(number)));
	else if (style == STYLE_SI)
		text_si(out, number);
	else if (style == STYLE_TIME)
		format_time(out, number);
	else if (style == STYLE_PERCENT)
		snprintf(out, TEXT_NUMBER_SIZE, "%.1f", fabs(number) < 0.05 ? 0 : number);
	else
		format_ratio(out, number);
	return out;
}
