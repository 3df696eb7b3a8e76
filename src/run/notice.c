#include "samptop/run/notice.h"

void notice_send(const struct notice_listener *listener, enum notice_kind kind, const char *format,
		 ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	listener->receive(listener->context, kind, text);
}
