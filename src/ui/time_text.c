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

	if (length_ns && length_ns < 50 * NS_PER_MS) {
		snprintf(out, TIME_TEXT_SIZE, "%.2gms", (double)length_ns / (double)NS_PER_MS);
		return out;
	}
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

struct tm clock_reading(uint64_t start_unix_ns, uint64_t time_ns)
{
	time_t seconds = (time_t)((start_unix_ns + time_ns) / NS_PER_S);
	struct tm reading = { 0 };

	(start_unix_ns ? localtime_r : gmtime_r)(&seconds, &reading);
	return reading;
}

char *clock_text(char out[TIME_TEXT_SIZE], uint64_t start_unix_ns, uint64_t time_ns)
{
	struct tm reading = clock_reading(start_unix_ns, time_ns);

	strftime(out, TIME_TEXT_SIZE, "%T", &reading);
	return out;
}
