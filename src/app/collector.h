/* The collector: wires kernel, sampler, resolver and history together for the commands that
 * sample, and runs COMMAND beside them. */
#pragma once

#include <pthread.h>

#include "child.h"
#include "options.h"
#include "recorder.h"
#include "saver.h"

/* Live history reaches this far back, or as far as fits these bytes. */
#define HISTORY_NS UINT64_C(600000000000)
#define HISTORY_BYTES ((size_t)64 << 20)

struct collector {
	struct options *options;
	struct kernel kernel;
	struct rights rights;
	struct registry *registry;
	int signal_fd;
	struct signal_news stop;
	struct child *child; /* NULL without COMMAND */
	struct timeline *timeline;
	struct line_worker *lines;
	struct saver *saver;
	struct binary_cache *binaries;
	/* Has the planned events and no samples: for checking columns before anything runs. */
	struct timeline *preview;

	/* May be set before the start, and gets each interval until the stop. */
	struct recorder *recorder;

	/* The rest is the collector's own. */
	struct ui *screen;
	pthread_mutex_t screen_lock;
	struct record_queue *queue;
	struct sampler *sampler;
	struct resolver *resolver;
	struct history *history, *preview_history;
	struct spike *spike;
	pthread_t resolver_thread;
	int news_fd;
	bool running, fetching;
	struct strlist notes_said;
};

/* Checks the options and opens the events. Nothing is sampled, run or written yet. */
struct collector *collector_new(struct options *options, struct error *err);
/* Stops, waits for snapshots and ends COMMAND. */
void collector_free(struct collector *collector);
void collector_cleanup(struct collector **collector);

/* Who is told of new intervals, lines and snapshots. */
void collector_set_screen(struct collector *collector, struct ui *screen);
/* Starts sampling, then COMMAND. */
bool collector_start(struct collector *collector, struct error *err);
/* Goes on with other events or stacks. On failure all stays as it was. */
bool collector_change(struct collector *collector, const struct event_spec *wishes,
		      enum stack_mode stacks, struct error *err);
/* Has the source lines of a span looked up: all, or those of `module` if they are cheap. */
void collector_ask_for_lines(struct collector *collector, struct span span, const char *module);
/* Ends the last interval, and waits until it is delivered. */
void collector_stop(struct collector *collector);

/* Takes pending signals. True while none has asked us to stop, COMMAND runs, and a process of -p
 * is left. */
bool collector_attend(struct collector *collector);
/* Without a screen: waits for a new interval or a signal, but not past `deadline_ns` on the
 * monotonic clock; then attends. */
bool collector_wait(struct collector *collector, uint64_t deadline_ns);
/* Prints the plans' notes that are new, as collector_wait() does. */
void collector_say_notes(struct collector *collector);
/* Ends COMMAND, and returns the exit status that the run has earned. */
int collector_status(struct collector *collector);

/* The longest interval that divides the refresh period and fits the window. */
uint64_t collector_interval_ns(const struct options *options);
