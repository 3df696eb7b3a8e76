/* Notices: what background work has to tell the user. The listener decides where they show. */
#pragma once

#include "samptop/base/mem.h"

enum notice_kind {
	NOTICE_INFO,
	NOTICE_PROBLEM,
	/* Holds until the next of its kind. An empty one ends it. */
	NOTICE_PROGRESS,
};

struct notice_listener {
	/* Called from any thread. */
	void (*receive)(void *context, enum notice_kind kind, const char *text);
	void *context;
};

void notice_send(const struct notice_listener *listener, enum notice_kind kind, const char *format,
		 ...) PRINTF_LIKE(3, 4);
