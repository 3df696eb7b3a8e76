/* The collector: what the commands that sample share. It sets up a collection as the COLLECT
 * options say, runs COMMAND beside it, and watches for the end. */
#pragma once

#include "child.h"
#include "notice_router.h"
#include "options.h"
#include "samptop/run/collection.h"
#include "samptop/run/trigger.h"

struct collector {
	struct options *options;
	struct kernel kernel;
	struct rights rights;
	struct registry *registry;
	struct collection *collection;
	struct snapshots *snapshots;
	struct notice_router *notices;
	int signal_fd;
	struct stop_signal stop;
	struct child *child; /* NULL without COMMAND */

	/* The rest is the collector's own. */
	struct trigger *trigger;
	struct code_library *callers_code;
	int interval_fd;
	bool started, downloading;
	struct strlist notes_logged;
};

/* Checks the options and opens the events. Nothing is sampled, run or written yet. */
struct collector *collector_new(struct options *options, struct error *err);
/* Stops, waits for snapshots and ends COMMAND and frees it. */
void collector_cleanup(struct collector **pointer);

/* Starts sampling, then COMMAND. Fails first if the trigger could save nothing. */
bool collector_start(struct collector *collector, struct error *err);
/* Goes on with other events or stacks. On failure all stays as it was. For the one thread that
 * uses the registry. */
bool collector_change(struct collector *collector, const struct event_spec *spec,
		      enum stack_mode stacks, struct error *err);

/* Takes pending signals. True while none has asked us to stop, COMMAND runs, and a process of -p
 * is left. */
bool collector_check(struct collector *collector);
/* Without a screen: waits for a new interval or a signal, but not past `deadline_ns` on the
 * monotonic clock; then checks. */
bool collector_wait(struct collector *collector, uint64_t deadline_ns);
/* Prints the plans' notes that are new, as collector_wait() does. */
void collector_log_notes(struct collector *collector);
/* Stops, waits for snapshots, ends COMMAND, and returns the exit status that the run has earned.
 * To a failure in `err` it adds what became of COMMAND. */
int collector_finish(struct collector *collector, struct error *err);

/* The line worker, or NULL under --no-lines. */
struct line_worker *collector_lines_to_save(struct collector *collector);
/* NULL without --save code. */
struct code_library *collector_code_to_save(struct collector *collector);
/* The longest interval that divides the refresh period and fits the window. */
uint64_t collector_interval_ns(const struct options *options);
