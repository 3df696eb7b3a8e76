/* Carries out the screen's slow commands on another thread, in order, so that no key waits for
 * them. For the main thread. */
#pragma once

#include "samptop/ui/ui.h"

struct screen_job {
	/* With a copy of the text. */
	struct ui_command command;
	struct error err;
	/* What `work` has made. It goes to `free_result` in the end, unless `done` takes it. */
	void *result;
};

/* `done` may be NULL, and `free_result` if there is never a result. */
struct screen_job_type {
	/* On the worker's thread. */
	void (*work)(void *context, struct screen_job *job);
	/* Afterwards, on the main thread. */
	void (*done)(void *context, struct screen_job *job);
	void (*free_result)(void *result);
};

struct screen_worker;

struct screen_worker *screen_worker_new(void *context, int signal_fd, struct error *err);
/* Waits for the job under way, and drops the others. No `done` is called. */
void screen_worker_free(struct screen_worker *worker);

/* `command` may be NULL. `result` is the job's first, and usually NULL. */
void screen_worker_add(struct screen_worker *worker, const struct screen_job_type *type,
		       const struct ui_command *command, void *result);
/* Can be read when `signal_fd` can, or a job waits for screen_worker_finish_jobs(). */
int screen_worker_fd(const struct screen_worker *worker);
void screen_worker_finish_jobs(struct screen_worker *worker);
/* The same, after waiting for all that were added. */
void screen_worker_wait(struct screen_worker *worker);
