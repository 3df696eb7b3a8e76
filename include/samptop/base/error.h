/* Errors that travel up as a message for the user. Only `app` prints them. */
#pragma once

#include <stdbool.h>

#include "samptop/base/mem.h"

/* Each kind is the exit status that it leads to. */
enum error_kind { ERROR_NONE, ERROR_FAILURE, ERROR_USAGE };

/* Needs no cleanup. The text names the cause and the way out, may have several lines, and is
 * safe to print: control characters other than newlines are escaped. */
struct error {
	enum error_kind kind;
	char text[2048];
};

/* All return false, so that a failing function can `return error_set(...)`. `err` may be NULL,
 * and its own text may be one of the arguments. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "context: " before the text, and keeps the kind. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
