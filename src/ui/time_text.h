/* Times in the few columns that the screen has for them. */
#pragma once

#include <stdbool.h>

#include "samptop/base/clock.h"

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400 };
enum { TIME_TEXT_SIZE = 32 };

/* `0.4s`, `5s`, `2m30s`, `1h`. Returns `out`. */
char *duration_text(char out[TIME_TEXT_SIZE], uint64_t length_ns);
/* The local time at a time of a run. A run whose start is unknown, and so 0, begins at midnight. */
struct tm clock_reading(uint64_t start_unix_ns, uint64_t time_ns);
/* That, as `14:02:31`. Returns `out`. */
char *clock_text(char out[TIME_TEXT_SIZE], uint64_t start_unix_ns, uint64_t time_ns);
