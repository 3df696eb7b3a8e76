#include "samptop/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "samptop/base/strings.h"
#include "samptop/base/text.h"

/* Takes `text`. */
static void store(struct error *err, enum error_kind kind, char *text)
{
	AUTO_FREE char *safe = text_safe_lines(text);
	size_t length = text_clip(safe, sizeof err->text - 1);

	free(text);
	memcpy(err->text, safe, length);
	err->text[length] = '\0';
	err->kind = kind;
}

PRINTF_LIKE(3, 0)
static bool set(struct error *err, enum error_kind kind, const char *format, va_list args)
{
	int saved = errno;

	if (err)
		store(err, kind, str_vformat(format, args));
	errno = saved;
	return false;
}

bool error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set(err, ERROR_FAILURE, format, args);
	va_end(args);
	return false;
}

bool error_usage(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set(err, ERROR_USAGE, format, args);
	va_end(args);
	return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *context = str_vformat(format, args);
	va_end(args);
	if (err)
		store(err, err->kind, str_format("%s: %s", context, err->text));
	return false;
}
