#include "notice_router.h"

#include <pthread.h>

#include "log.h"

enum { REPEATED_NOTICES = 10 };

struct notice_router {
	pthread_mutex_t lock;
	struct ui *screen;
	/* A ring of the last ones, and how many the screen has had in all. */
	char *shown[REPEATED_NOTICES];
	size_t shown_count;
};

struct notice_router *notice_router_new(void)
{
	struct notice_router *router = mem_new(1, sizeof *router);

	pthread_mutex_init(&router->lock, NULL);
	return router;
}

void notice_router_free(struct notice_router *router)
{
	pthread_mutex_destroy(&router->lock);
	free(router);
}

static void receive(void *context, enum notice_kind kind, const char *text)
{
	struct notice_router *router = context;

	pthread_mutex_lock(&router->lock);
	bool on_screen = router->screen;

	if (on_screen && kind == NOTICE_PROGRESS) {
		ui_tell(router->screen, UI_PROGRESS, *text ? text : NULL);
	} else if (on_screen) {
		char **slot = &router->shown[router->shown_count++ % REPEATED_NOTICES];

		ui_tell(router->screen, kind == NOTICE_PROBLEM ? UI_PROBLEM : UI_NEWS, text);
		free(*slot);
		*slot = str_dup(text);
	}
	pthread_mutex_unlock(&router->lock);
	/* Outside the lock, which the resolver takes too: stderr may stall. */
	if (!on_screen && kind != NOTICE_PROGRESS)
		log_message("%s", text);
}

struct notice_listener notice_router_listener(struct notice_router *router)
{
	return (struct notice_listener){ receive, router };
}

void notice_router_set_screen(struct notice_router *router, struct ui *screen)
{
	pthread_mutex_lock(&router->lock);
	router->screen = screen;
	pthread_mutex_unlock(&router->lock);
}

void notice_router_close_screen(struct notice_router *router)
{
	/* Under the lock, so that no notice is printed onto a screen that is about to vanish. */
	pthread_mutex_lock(&router->lock);
	struct ui *screen = TAKE(router->screen);

	ui_close(screen);
	for (size_t i = 0; i < REPEATED_NOTICES; i++) {
		char **slot = &router->shown[(router->shown_count + i) % REPEATED_NOTICES];

		if (*slot)
			log_message("%s", *slot);
		free(TAKE(*slot));
	}
	pthread_mutex_unlock(&router->lock);
	/* Not under it: this waits for jobs, which may wait for threads that send notices. */
	ui_free(screen);
}

bool notice_router_refresh(struct notice_router *router)
{
	pthread_mutex_lock(&router->lock);
	bool on_screen = router->screen;

	if (on_screen)
		ui_notify(router->screen);
	pthread_mutex_unlock(&router->lock);
	return on_screen;
}
