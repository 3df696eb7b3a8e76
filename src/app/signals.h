/* The signals that end a run, and SIGCHLD, as a descriptor to poll. */
#pragma once

#include <stdbool.h>

int signals_open(void);

struct stop_signal {
	/* SIGINT, SIGTERM or SIGHUP; else 0. */
	int number;
	/* It came from the terminal, which sent it to our whole process group. */
	bool from_terminal;
};

/* Takes all signals that are pending, without waiting. */
struct stop_signal signals_read(int fd);
