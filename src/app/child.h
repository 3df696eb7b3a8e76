/* The COMMAND after `--`: started, held until sampling has begun, and ended. */
#pragma once

#include <sys/types.h>

#include "samptop/base/error.h"
#include "signals.h"

enum child_output {
	CHILD_KEEPS_OUTPUT,
	/* Our stdout carries tables, or a result. */
	CHILD_OUTPUT_TO_STDERR,
	/* The screen has the terminal: the child gets a session of its own, and the end of what it
	 * would have written there is printed afterwards. */
	CHILD_OFF_TERMINAL,
};

struct child;

/* Call it before any thread is started. */
struct child *child_new(char **argv, enum child_output output, struct error *err);
/* Prints what was kept from the terminal. A child that was never released does not run. */
void child_free(struct child *child);

pid_t child_pid(const struct child *child);
/* Lets it run. Fails if its program cannot be executed. */
bool child_release(struct child *child, struct error *err);
/* Its status as a shell gives it, or -1 while it runs. */
int child_status(struct child *child);
/* Passes on the signal that stopped us, or else SIGTERM, and waits a few seconds for the child to
 * end. It is never killed outright, since it may have data to save. */
void child_end(struct child *child, struct stop_signal stop);
