#include "command_queue.h"

#include <string.h>

struct queued_command {
	struct worker_job job;
	struct ui_command command;
	command_callback *succeeded;
	/* If it was deferred. */
	struct ui_slow_job slow;
	void *context;
};

static void run(struct worker_job *job)
{
	struct queued_command *queued = (struct queued_command *)job;

	queued->slow.work(queued->context, &queued->command);
}

static void destroy(struct worker_job *job)
{
	struct queued_command *queued = (struct queued_command *)job;
	struct ui_command *command = &queued->command;

	if (command->result)
		queued->slow.free_result(command->result);
	free((char *)command->text);
	names_unref(command->names);
	strlist_deinit(&command->groups);
	catalog_deinit(&command->catalog);
	free(queued);
}

static void discard(struct command_queue *queue, struct queued_command *queued)
{
	if (queued->slow.work)
		worker_discard(queue->worker, queued);
	else
		destroy(&queued->job);
}

void command_queue_init(struct command_queue *queue, int wake_fd)
{
	*queue = (struct command_queue){ worker_new("samptop-command", wake_fd) };
}

void command_queue_deinit(struct command_queue *queue)
{
	vec_each (queued, &queue->unsent)
		discard(queue, *queued);
	vec_each (queued, &queue->sent)
		discard(queue, *queued);
	worker_free(queue->worker);
	vec_deinit(&queue->unsent);
	vec_deinit(&queue->sent);
}

const struct ui_command *command_queue_add(struct command_queue *queue, struct ui_command command,
					   command_callback *succeeded)
{
	struct queued_command *queued = mem_new(1, sizeof *queued);

	command.text = str_dup(command.text);
	if (command.names)
		names_ref(command.names);
	*queued = (struct queued_command){ { run, destroy }, command, succeeded };
	vec_push(&queue->unsent, queued);
	return &queued->command;
}

const struct ui_command *command_queue_find(const struct command_queue *queue,
					    enum ui_action action)
{
	const struct ui_command *newest = NULL;

	vec_each (queued, &queue->sent)
		if ((*queued)->command.action == action)
			newest = &(*queued)->command;
	vec_each (queued, &queue->unsent)
		if ((*queued)->command.action == action)
			newest = &(*queued)->command;
	return newest;
}

static struct queued_command *take(struct queued_command **items, size_t *count, size_t index)
{
	struct queued_command *taken = items[index];

	memmove(items + index, items + index + 1,
		(--*count - index) * sizeof(struct queued_command *));
	return taken;
}

struct ui_command *command_queue_send(struct command_queue *queue)
{
	struct queued_command *queued = take(queue->unsent.items, &queue->unsent.count, 0);

	vec_push(&queue->sent, queued);
	return &queued->command;
}

void command_queue_defer(struct command_queue *queue, struct ui_slow_job slow, void *context)
{
	struct queued_command *queued = queue->sent.items[queue->sent.count - 1];

	queued->slow = slow;
	queued->context = context;
	worker_start(queue->worker, &queued->job);
}

bool command_queue_finish(struct command_queue *queue, struct screen *screen,
			  struct messages *messages)
{
	bool has_news = false, passed_slow = false;

	for (size_t i = 0; i < queue->sent.count;) {
		struct queued_command *queued = queue->sent.items[i];
		struct ui_command *command = &queued->command;

		/* Slow ones finish in order, even if two get done while we look. */
		if (queued->slow.work && (passed_slow || !worker_job_is_done(&queued->job))) {
			passed_slow = true;
			i++;
			continue;
		}
		take(queue->sent.items, &queue->sent.count, i);
		if (queued->slow.done)
			queued->slow.done(queued->context, command);
		if (command->err.kind)
			messages_set(messages, UI_PROBLEM, command->err.text);
		else if (queued->succeeded)
			queued->succeeded(screen, command);
		if (queue->awaited == command)
			queue->awaited = NULL;
		has_news |= queued->succeeded || queued->slow.work;
		discard(queue, queued);
	}
	return has_news;
}
