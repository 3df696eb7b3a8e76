#include "time_text.h"

#include <inttypes.h>
#include <stdio.h>

char *duration_text(char out[TIME_TEXT_SIZE], uint64_t length_ns)
{
	static const struct {
		uint64_t seconds;
		char letter;
	} units[] = { { DAY_S, 'd' }, { HOUR_S, 'h' }, { MINUTE_S, 'm' }, { 1, 's' } };
	uint64_t seconds = (length_ns + NS_PER_S / 2) / NS_PER_S;
	size_t unit = 0;

	if (length_ns < 9950 * NS_PER_MS) {
		uint64_t tenths = (length_ns + 50 * NS_PER_MS) / (100 * NS_PER_MS);

		snprintf(out, TIME_TEXT_SIZE, "%gs", (double)tenths / 10);
		return out;
	}
	while (units[unit].letter != 's' && seconds < units[unit].seconds)
		unit++;
	int length = snprintf(out, TIME_TEXT_SIZE, "%" PRIu64 "%c", seconds / units[unit].seconds,
			      units[unit].letter);
	uint64_t rest = seconds % units[unit].seconds;

	if (rest && rest >= units[unit + 1].seconds)
		snprintf(out + length, TIME_TEXT_SIZE - length, "%" PRIu64 "%c",
			 rest / units[unit + 1].seconds, units[unit + 1].letter);
	return out;
}

char *clock_text(char out[TIME_TEXT_SIZE], uint64_t unix_ns, bool with_date)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct tm local;

	localtime_r(&seconds, &local);
	strftime(out, TIME_TEXT_SIZE, with_date ? "%F %T" : "%T", &local);
	return out;
}
