#include "log.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "samptop/base/text.h"

/* Of the progress line on the terminal. Guarded by stderr's lock, since it is stderr's state.
 * Atomic too, because ThreadSanitizer cannot see that lock. */
static _Atomic int progress_width;

void log_progress_end(void)
{
	flockfile(stderr);
	if (progress_width)
		fprintf(stderr, "\r%*s\r", progress_width, "");
	progress_width = 0;
	funlockfile(stderr);
}

void log_message(const char *format, ...)
{
	struct error safe;
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	error_set(&safe, "%s", text);
	flockfile(stderr);
	log_progress_end();
	fprintf(stderr, "samptop: %s\n", safe.text);
	funlockfile(stderr);
}

void log_progress(const char *format, ...)
{
	struct pollfd state = { .fd = STDERR_FILENO, .events = POLLOUT };
	struct winsize size = { 0 };
	va_list args;

	/* A stalled link must not hold up the work that the line is about. */
	if (tcgetpgrp(STDERR_FILENO) != getpgrp() || poll(&state, 1, 0) < 0 ||
	    state.revents != POLLOUT)
		return;
	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	AUTO_FREE char *safe = text_safe(text);

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	int length = (int)text_clip(safe, size.ws_col ? size.ws_col - 1U : 79);

	flockfile(stderr);
	fprintf(stderr, "\r%-*.*s", progress_width, length, safe);
	if (length > progress_width)
		progress_width = length;
	funlockfile(stderr);
}
