/* The sampler's thread, and the messages by which other threads control it. */
#include "samptop/sample/sampler.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "planner.h"
#include "samptop/base/thread.h"
#include "session.h"
#include "trial.h"

enum { URGENT_NICENESS = -10 };

/* A new plan, or without one a call to stop. Its sender waits until it is handled. */
struct control_message {
	struct plan *request;
	struct error *err;
	bool succeeded;
};

struct sampler {
	struct sampler_session *session;
	pthread_t thread;
	bool running;

	/* Readable while there is a message. */
	int wake_fd;
	pthread_mutex_t lock;
	pthread_cond_t done;
	struct control_message *message;
};

/* Returns whether to go on. */
static bool handle_message(struct sampler *sampler)
{
	eventfd_t count;

	eventfd_read(sampler->wake_fd, &count);
	pthread_mutex_lock(&sampler->lock);
	struct control_message *message = TAKE(sampler->message);
	bool goes_on = message->request;

	if (goes_on)
		message->succeeded =
			session_change(sampler->session, message->request, message->err);
	else
		session_stop(sampler->session);
	pthread_cond_signal(&sampler->done);
	pthread_mutex_unlock(&sampler->lock);
	return goes_on;
}

static bool send_message(struct sampler *sampler, struct control_message message)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->message = &message;
	eventfd_write(sampler->wake_fd, 1);
	while (sampler->message)
		pthread_cond_wait(&sampler->done, &sampler->lock);
	pthread_mutex_unlock(&sampler->lock);
	return message.succeeded;
}

static void *run(void *argument)
{
	struct sampler *sampler = argument;

	/* This thread does little, but a ring does not wait on a machine that is overloaded. On
	 * Linux a thread has its own niceness; one that the user chose is left alone. */
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, URGENT_NICENESS);
	do
		session_run(sampler->session, sampler->wake_fd);
	while (handle_message(sampler));
	return NULL;
}

struct sampler *sampler_new(const struct sampler_options *options, struct plan *request,
			    struct record_queue *queue, struct error *err)
{
	struct sampler *sampler = mem_new(1, sizeof *sampler);

	pthread_mutex_init(&sampler->lock, NULL);
	pthread_cond_init(&sampler->done, NULL);
	sampler->wake_fd = -1;
	sampler->session = session_new(options, request, queue, err);
	if (sampler->session) {
		sampler->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (sampler->wake_fd >= 0)
			return sampler;
		error_set(err, "cannot start sampling: %s", strerror(errno));
	}
	sampler_free(sampler);
	return NULL;
}

void sampler_start(struct sampler *sampler)
{
	session_start(sampler->session);
	sampler->thread = thread_start("samptop-sample", run, sampler);
	sampler->running = true;
}

bool sampler_change(struct sampler *sampler, struct plan *request, struct error *err)
{
	if (sampler->running)
		return send_message(sampler, (struct control_message){ request, err });
	plan_unref(request);
	return error_set(err, "sampling has ended");
}

void sampler_stop(struct sampler *sampler)
{
	if (!sampler->running)
		return;
	send_message(sampler, (struct control_message){ 0 });
	pthread_join(sampler->thread, NULL);
	sampler->running = false;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_stop(sampler);
	session_free(sampler->session);
	if (sampler->wake_fd >= 0)
		close(sampler->wake_fd);
	pthread_cond_destroy(&sampler->done);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

struct plan *sampler_try_plan(const struct sampler_options *options, const struct plan *request,
			      struct error *err)
{
	const struct plan_constraints constraints = { options->counters, .starved_cpu = -1 };
	AUTO(perf_api_deinit) struct perf_api perf;
	struct placement placement;

	perf_api_init(&perf, options->kernel, &options->rights);
	return planner_find_cpus(&placement, &perf, options->cpus, err) &&
			       planner_place(&placement, request, &constraints, &perf, err)
		       ? placement.plan
		       : NULL;
}

unsigned sampler_count_counters(struct kernel *kernel, const struct rights *rights)
{
	AUTO(perf_api_deinit) struct perf_api perf;

	perf_api_init(&perf, kernel, rights);
	return trial_count_counters(&perf);
}
