/* Our own words to the user, on stderr. Safe from any thread. */
#pragma once

#include "samptop/base/error.h"

/* One message, made safe to print. It replaces any progress line. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
/* A line that the next one overwrites; only on a terminal, and only in the foreground. */
void say_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void say_progress_end(void);

/* False if stdout takes no more. That is no error if the reader has just left, as `head` does. */
bool stdout_flush(struct error *err);
