/* A moment as a user gives it: so long after a start, or on the local clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "samptop/base/error.h"

enum moment_kind { MOMENT_NONE, MOMENT_ELAPSED, MOMENT_TIME_OF_DAY, MOMENT_DATE };

struct moment {
	enum moment_kind kind;
	uint64_t elapsed_ns;
	struct tm clock;
};

/* Takes `90`, `1m30s`, `03:10`, `03:10:30`, `2026-12-28` and `2026-12-28 03:10`, also with a T. */
bool moment_parse(const char *text, struct moment *moment, struct error *err);

/* For a moment on the clock, in nanoseconds since 1970. A time of day is the last such at or
 * before `unix_ns`; or for the second, the first after it. */
uint64_t moment_before(const struct moment *moment, uint64_t unix_ns);
uint64_t moment_after(const struct moment *moment, uint64_t unix_ns);
