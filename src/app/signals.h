/* The signals that end a run, and SIGCHLD, as a descriptor to poll. */
#pragma once

#include <stdbool.h>

int signals_open(void);

struct signal_news {
	/* SIGINT, SIGTERM or SIGHUP; else 0. */
	int stop;
	/* It came from the terminal, which sent it to our whole process group. */
	bool from_terminal;
};

/* Takes all signals that are pending, without waiting. */
struct signal_news signals_read(int fd);
