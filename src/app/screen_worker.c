#include "screen_worker.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "samptop/base/job_queue.h"

struct screen_job_entry {
	struct screen_job job;
	const struct screen_job_type *type;
	char *text;
	atomic_bool worked;
};

struct screen_worker {
	void *context;
	struct job_queue *queue;
	int worked_fd, epoll_fd;
	/* Oldest first. */
	VEC(struct screen_job_entry *) entries;
};

static bool watch(int epoll_fd, int fd)
{
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }) == 0;
}

struct screen_worker *screen_worker_new(void *context, int signal_fd, struct error *err)
{
	struct screen_worker *worker = mem_new(1, sizeof *worker);

	worker->context = context;
	worker->queue = job_queue_new("samptop-command", 0, worker);
	worker->worked_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	worker->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (worker->worked_fd >= 0 && worker->epoll_fd >= 0 &&
	    watch(worker->epoll_fd, worker->worked_fd) && watch(worker->epoll_fd, signal_fd))
		return worker;
	error_set(err, "cannot start: %s; see 'ulimit -n'", strerror(errno));
	screen_worker_free(worker);
	return NULL;
}

static void entry_free(struct screen_job_entry *entry)
{
	if (entry->job.result)
		entry->type->free_result(entry->job.result);
	free(entry->text);
	free(entry);
}

void screen_worker_free(struct screen_worker *worker)
{
	if (!worker)
		return;
	job_queue_free(worker->queue);
	vec_each (entry, &worker->entries)
		entry_free(*entry);
	vec_deinit(&worker->entries);
	fd_cleanup(&worker->worked_fd);
	fd_cleanup(&worker->epoll_fd);
	free(worker);
}

static void work(void *context, void *item)
{
	struct screen_worker *worker = context;
	struct screen_job_entry *entry = item;

	if (!job_queue_is_closing(worker->queue))
		entry->type->work(worker->context, &entry->job);
	entry->worked = true;
	eventfd_write(worker->worked_fd, 1);
}

void screen_worker_add(struct screen_worker *worker, const struct screen_job_type *type,
		       const struct ui_command *command, void *result)
{
	struct screen_job_entry *entry = mem_new(1, sizeof *entry);

	entry->type = type;
	entry->job.result = result;
	if (command) {
		entry->job.command = *command;
		entry->job.command.text = entry->text = str_dup(command->text);
	}
	vec_push(&worker->entries, entry);
	job_queue_add(worker->queue, work, entry);
}

int screen_worker_fd(const struct screen_worker *worker)
{
	return worker->epoll_fd;
}

void screen_worker_finish_jobs(struct screen_worker *worker)
{
	eventfd_t count;

	eventfd_read(worker->worked_fd, &count);
	while (worker->entries.count && worker->entries.items[0]->worked) {
		struct screen_job_entry **entries = worker->entries.items, *entry = entries[0];

		memmove(entries, entries + 1,
			--worker->entries.count * sizeof(struct screen_job_entry *));
		if (entry->type->done)
			entry->type->done(worker->context, &entry->job);
		entry_free(entry);
	}
}

void screen_worker_wait(struct screen_worker *worker)
{
	job_queue_wait(worker->queue);
	screen_worker_finish_jobs(worker);
}
