/* The sampler's thread, and the orders that other threads give it. */
#include "samptop/sample/sampler.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "samptop/base/thread.h"
#include "session.h"

enum { URGENT_NICENESS = -10 };

/* A new plan, or with none the order to stop. Whoever gives it waits until it is done. */
struct order {
	struct plan *request;
	struct error *err;
	bool succeeded;
};

struct sampler {
	struct session session;
	pthread_t thread;
	bool running;

	/* Readable while there is an order. */
	int bell_fd;
	pthread_mutex_t lock;
	pthread_cond_t done;
	struct order *order;

	/* The bell, and then the rings. */
	VEC(struct pollfd) waits;
};

/* Returns whether to go on. */
static bool obey(struct sampler *sampler)
{
	eventfd_t rings;

	eventfd_read(sampler->bell_fd, &rings);
	pthread_mutex_lock(&sampler->lock);
	struct order *order = TAKE(sampler->order);
	bool goes_on = order->request;

	if (goes_on)
		order->succeeded = session_change(&sampler->session, order->request, order->err);
	else
		session_stop(&sampler->session);
	pthread_cond_signal(&sampler->done);
	pthread_mutex_unlock(&sampler->lock);
	return goes_on;
}

static bool give_order(struct sampler *sampler, struct order order)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->order = &order;
	eventfd_write(sampler->bell_fd, 1);
	while (sampler->order)
		pthread_cond_wait(&sampler->done, &sampler->lock);
	pthread_mutex_unlock(&sampler->lock);
	return order.succeeded;
}

/* Sleeps until there is work, and returns whether a ring is filling up. */
static bool sleep_until_due(struct sampler *sampler)
{
	struct kernel *kernel = sampler->session.host.kernel;
	struct rig *rig = sampler->session.setup.rig;
	bool filling = false;

	sampler->waits.count = 0;
	vec_push(&sampler->waits, (struct pollfd){ sampler->bell_fd, POLLIN });
	vec_each (cpu, &rig->cpus)
		vec_push(&sampler->waits,
			 (struct pollfd){ cpu->hung_up ? -1 : cpu->ring.fd, POLLIN });
	kernel->ops->wait(kernel, sampler->waits.items, sampler->waits.count,
			  session_due_ns(&sampler->session));
	for (size_t i = 0; i < rig->cpus.count; i++) {
		int events = sampler->waits.items[i + 1].revents;

		filling |= events & POLLIN;
		if (events & ~POLLIN)
			rig->broken = rig->cpus.items[i].hung_up = true;
	}
	return filling;
}

static void *run(void *argument)
{
	struct sampler *sampler = argument;

	/* This thread does little, but a ring does not wait on a machine that is overloaded. On
	 * Linux a thread has its own niceness; one that the user chose is left alone. */
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, URGENT_NICENESS);
	do
		session_work(&sampler->session, sleep_until_due(sampler));
	while (!sampler->waits.items[0].revents || obey(sampler));
	return NULL;
}

struct sampler *sampler_new(const struct sampler_options *options, struct plan *request,
			    struct record_queue *queue, struct error *err)
{
	struct sampler *sampler = mem_new(1, sizeof *sampler);

	pthread_mutex_init(&sampler->lock, NULL);
	pthread_cond_init(&sampler->done, NULL);
	sampler->bell_fd = -1;
	if (session_init(&sampler->session, options, request, queue, err)) {
		sampler->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (sampler->bell_fd >= 0)
			return sampler;
		error_set(err, "cannot start sampling: %s", strerror(errno));
	}
	sampler_free(sampler);
	return NULL;
}

void sampler_start(struct sampler *sampler)
{
	session_start(&sampler->session);
	sampler->thread = thread_start("samptop-sample", run, sampler);
	sampler->running = true;
}

bool sampler_change(struct sampler *sampler, struct plan *request, struct error *err)
{
	if (sampler->running)
		return give_order(sampler, (struct order){ request, err });
	plan_unref(request);
	return error_set(err, "sampling has ended");
}

void sampler_stop(struct sampler *sampler)
{
	if (!sampler->running)
		return;
	give_order(sampler, (struct order){ 0 });
	pthread_join(sampler->thread, NULL);
	sampler->running = false;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_stop(sampler);
	session_deinit(&sampler->session);
	if (sampler->bell_fd >= 0)
		close(sampler->bell_fd);
	vec_deinit(&sampler->waits);
	pthread_cond_destroy(&sampler->done);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}
