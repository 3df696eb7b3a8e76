/* Takes the notices of other threads to the screen or, while there is none, to stderr. Safe from
 * any thread. */
#pragma once

#include "samptop/run/notice.h"
#include "samptop/ui/ui.h"

struct notice_router;

struct notice_router *notice_router_new(void);
void notice_router_free(struct notice_router *router);
struct notice_listener notice_router_listener(struct notice_router *router);

void notice_router_set_screen(struct notice_router *router, struct ui *screen);
/* Frees the screen, and repeats on stderr the last notices that it showed. */
void notice_router_close_screen(struct notice_router *router);
/* Tells the screen of new intervals or lines. False if there is none. */
bool notice_router_refresh(struct notice_router *router);
