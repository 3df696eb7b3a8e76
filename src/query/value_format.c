#include "samptop/query/value_format.h"

#include <stdio.h>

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
	else if (style == STYLE_PERCENT)
		snprintf(out, TEXT_NUMBER_SIZE, "%.1f", fabs(number) < 0.05 ? 0 : number);
	else
		format_ratio(out, number);
	return out;
}
