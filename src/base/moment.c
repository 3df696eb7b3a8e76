#include "samptop/base/moment.h"

#include <string.h>

#include "samptop/base/clock.h"
#include "samptop/base/units.h"

/* struct tm counts them from 1900. Nanoseconds since 1970 fit 63 bits well beyond the last. */
enum { FIRST_YEAR = 70, LAST_YEAR = 300 };

static bool is_blank(const char *text)
{
	return text && !text[strspn(text, " ")];
}

static bool parse_time_of_day(const char *text, struct tm *clock)
{
	const char *rest = strptime(text, "%H:%M", clock);

	return is_blank(rest && *rest == ':' ? strptime(rest, ":%S", clock) : rest);
}

static bool is_real_date(struct tm date)
{
	int day = date.tm_mday;

	timegm(&date);
	return date.tm_mday == day && date.tm_year >= FIRST_YEAR && date.tm_year <= LAST_YEAR;
}

bool moment_parse(const char *text, struct moment *moment, struct error *err)
{
	struct tm date = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);
	bool valid;

	if (rest) {
		*moment = (struct moment){ MOMENT_DATE, .clock = date };
		valid = is_real_date(date) &&
			(is_blank(rest) ||
			 parse_time_of_day(rest + (*rest == 'T' || *rest == 't'), &moment->clock));
	} else if (strchr(text, ':')) {
		*moment = (struct moment){ MOMENT_TIME_OF_DAY };
		valid = parse_time_of_day(text, &moment->clock);
	} else {
		*moment = (struct moment){ MOMENT_ELAPSED };
		valid = units_parse_time(text, &moment->elapsed_ns, NULL);
	}
	return valid ||
	       error_usage(
		       err,
		       "'%s' is not a time; give seconds, or say 1m30s, 03:10, 03:10:30 or '2026-12-28 03:10'",
		       text);
}

/* A time of day is on the day of `unix_ns`, or so many days later. Days differ in length. */
static uint64_t on_day(const struct moment *moment, uint64_t unix_ns, int days)
{
	struct tm clock = moment->clock, day;

	if (moment->kind == MOMENT_TIME_OF_DAY) {
		localtime_r(&(time_t){ (time_t)(unix_ns / NS_PER_S) }, &day);
		clock.tm_year = day.tm_year;
		clock.tm_mon = day.tm_mon;
		clock.tm_mday = day.tm_mday + days;
	}
	clock.tm_isdst = -1;
	time_t seconds = mktime(&clock);

	return seconds > 0 ? (uint64_t)seconds * NS_PER_S : 0;
}

uint64_t moment_before(const struct moment *moment, uint64_t unix_ns)
{
	return on_day(moment, unix_ns, on_day(moment, unix_ns, 0) <= unix_ns ? 0 : -1);
}

uint64_t moment_after(const struct moment *moment, uint64_t unix_ns)
{
	return on_day(moment, unix_ns, on_day(moment, unix_ns, 0) > unix_ns ? 0 : 1);
}
