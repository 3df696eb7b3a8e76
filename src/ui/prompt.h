/* The prompt on the last row: a line editor. Its kind says what becomes of the text. */
#pragma once

#include "screen.h"

struct prompt_kind {
	const char *label;
	/* The keys to show beside it. */
	const char *keys;
	/* Enter. The prompt stays open until it is closed. */
	void (*submit)(struct screen *screen);
	/* These may be NULL. Words to show above it, which the caller frees: */
	char *(*hint)(const struct screen *screen);
	void (*changed)(struct screen *screen);
	/* Space and Tab, which are then not typed. */
	void (*toggle)(struct screen *screen);
};

/* In place of any that is open. */
void prompt_open(struct screen *screen, const struct prompt_kind *kind, const char *text);
/* Also closes the overlay. */
void prompt_close(struct screen *screen);

/* The rest is for an open prompt. The text is as typed, and not safe. */
const char *prompt_text(const struct screen *screen);
/* False for a key that is not the prompt's. */
bool prompt_key(struct screen *screen, int key);
void prompt_draw(struct screen *screen, int y);
/* For the caller to free, or NULL. */
char *prompt_hint(const struct screen *screen);
