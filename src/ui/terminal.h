/* The terminal: taking it over, waiting for its keys, and giving it back however we end. */
#pragma once

#include <poll.h>

#include "samptop/base/error.h"

struct terminal;

bool terminal_is_usable(void);
struct terminal *terminal_open(struct error *err);
void terminal_close(struct terminal *terminal);

/* With the mouse left to the terminal, it selects text as usual. */
void terminal_take_mouse(bool take);

enum terminal_event {
	TERMINAL_QUIET,
	TERMINAL_KEYS,
	/* Resized, or back from being suspended. */
	TERMINAL_CHANGED,
	TERMINAL_GONE,
};

enum { TERMINAL_MAX_OTHER_FDS = 2 };

/* Waits for the terminal or for `others`, whose `revents` it sets. -1 waits without limit. */
enum terminal_event terminal_wait(struct terminal *terminal, struct pollfd *others, size_t count,
				  int timeout_ms);

enum { KEY_ESCAPE = 27, KEY_CLICK = -2, KEY_WHEEL_UP = -3, KEY_WHEEL_DOWN = -4 };

struct key_event {
	/* A byte or a KEY_ code. Every Enter is '\n', and every Backspace KEY_BACKSPACE. */
	int key;
	int y, x; /* of a click */
};

/* False if no key is waiting. */
bool terminal_read(struct key_event *input);
/* Plain ASCII, which lasts until the next call. */
const char *terminal_key_name(int key);
