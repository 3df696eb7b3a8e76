#include "samptop/base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "samptop/base/clock.h"

struct unit_suffix {
	const char *suffix;
	double factor;
};

static const struct unit_suffix time_units[] = {
	{ "", 1e9 },     { "ms", 1e6 },   { "s", 1e9 },     { "m", 60e9 },
	{ "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { NULL },
};

static const struct unit_suffix size_units[] = {
	{ "", 1 },         { "B", 1 },        { "K", 0x1p10 },   { "KB", 0x1p10 },
	{ "KiB", 0x1p10 }, { "M", 0x1p20 },   { "MB", 0x1p20 },  { "MiB", 0x1p20 },
	{ "G", 0x1p30 },   { "GB", 0x1p30 },  { "GiB", 0x1p30 }, { "T", 0x1p40 },
	{ "TB", 0x1p40 },  { "TiB", 0x1p40 }, { NULL },
};

/* Steps over a number and its unit, and adds them to `sum`. NULL if there is no such thing. */
static const struct unit_suffix *add_quantity(const char **text, const struct unit_suffix *unit,
					      uint64_t *sum)
{
	char *suffix;
	double number = strtod(*text, &suffix);
	size_t length = 0;

	if (suffix == *text)
		return NULL;
	suffix += strspn(suffix, " ");
	while (isalpha((unsigned char)suffix[length]))
		length++;
	while (unit->suffix &&
	       (strlen(unit->suffix) != length || strncasecmp(unit->suffix, suffix, length) != 0))
		unit++;
	number *= unit->factor;
	if (!unit->suffix || !(number >= 0 && (double)*sum + number < 0x1p62))
		return NULL;
	*sum += (uint64_t)(number + 0.5);
	*text = suffix + length + strspn(suffix + length, " ");
	return unit;
}

bool units_parse_time(const char *text, uint64_t *ns, struct error *err)
{
	const char *rest = text;
	const struct unit_suffix *unit;

	*ns = 0;
	for (double larger = INFINITY;
	     (unit = add_quantity(&rest, time_units, ns)) && unit->factor < larger;
	     larger = unit->factor) {
		if (!*rest)
			return true;
		if (!*unit->suffix || !isdigit((unsigned char)*rest))
			break;
	}
	return error_usage(err, "'%s' is not a time; give seconds, or say 500ms, 1m30s, 2h or 1d",
			   text);
}

bool units_parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	const char *rest = text;

	*bytes = 0;
	return (add_quantity(&rest, size_units, bytes) && !*rest) ||
	       error_usage(err, "'%s' is not a size; give bytes, or say 800K, 500M or 2G", text);
}

char *units_format_time(uint64_t ns)
{
	unsigned long seconds = (unsigned long)((ns + NS_PER_S / 2) / NS_PER_S);

	if (seconds < 60)
		return str_format("%.1f s", (double)ns / 1e9);
	if (seconds < 3600)
		return str_format("%lu min %02lu s", seconds / 60, seconds % 60);
	return str_format("%lu h %02lu min", seconds / 3600, seconds / 60 % 60);
}

char *units_format_date(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct tm local;
	char text[64] = "-";

	if (localtime_r(&seconds, &local))
		strftime(text, sizeof text, "%F %T", &local);
	return str_dup(text);
}
