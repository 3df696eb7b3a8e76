/* The screen's commands to its caller, from being asked until they are answered. */
#pragma once

#include "messages.h"
#include "worker.h"

struct screen;

typedef void command_callback(struct screen *screen, struct ui_command *command);

struct command_queue {
	struct worker *worker;
	/* Oldest first: those that the caller has yet to see, and to answer. */
	VEC(struct queued_command *) unsent, sent;
	/* One that keys wait for, as its answer decides what they mean; or NULL. */
	const struct ui_command *awaited;
};

/* `wake_fd` is as for worker_new(). */
void command_queue_init(struct command_queue *queue, int wake_fd);
void command_queue_deinit(struct command_queue *queue);

/* Queues a copy, with its own text and reference to names, and returns that. `succeeded` may be
 * NULL. */
const struct ui_command *command_queue_add(struct command_queue *queue, struct ui_command command,
					   command_callback *succeeded);
/* The newest command of this kind that has no answer yet, or NULL. */
const struct ui_command *command_queue_find(const struct command_queue *queue,
					    enum ui_action action);

/* Hands the oldest unsent command to the caller. It counts as answered, unless it is deferred. */
struct ui_command *command_queue_send(struct command_queue *queue);
/* For the command that was sent last. */
void command_queue_defer(struct command_queue *queue, struct ui_slow_job slow, void *context);
/* Acts on the answers that have come, and says whether there were any to show. */
bool command_queue_finish(struct command_queue *queue, struct screen *screen,
			  struct messages *messages);
