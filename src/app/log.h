/* Messages and progress lines on stderr. Safe from any thread. */
#pragma once

#include "samptop/base/error.h"

/* One message, made safe to print. It replaces any progress line. */
void log_message(const char *format, ...) PRINTF_LIKE(1, 2);
/* A line that the next one overwrites; only on a terminal, and only in the foreground. */
void log_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void log_progress_end(void);
