/* Times in the few columns that the screen has for them. */
#pragma once

#include <stdbool.h>

#include "samptop/base/clock.h"

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400 };
enum { TIME_TEXT_SIZE = 32 };

/* `0.4s`, `5s`, `2m30s`, `1h`. Returns `out`. */
char *duration_text(char out[TIME_TEXT_SIZE], uint64_t length_ns);
/* Local time, as `14:02:31` or with the date. Returns `out`. */
char *clock_text(char out[TIME_TEXT_SIZE], uint64_t unix_ns, bool with_date);
