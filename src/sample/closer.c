#include "closer.h"

#include "samptop/base/clock.h"
#include "samptop/base/thread.h"

/* Longer than the time between two keys of someone who steps through the groups. */
#define HOLD_OFF_NS (2 * NS_PER_S)

static void *run(void *argument)
{
	struct closer *closer = argument;

	pthread_mutex_lock(&closer->lock);
	while (closer->fds.count || !closer->ending) {
		uint64_t due_ns = closer->not_before_ns;

		if (!closer->fds.count) {
			pthread_cond_wait(&closer->changed, &closer->lock);
		} else if (!closer->ending && clock_ns(CLOCK_MONOTONIC) < due_ns) {
			struct timespec due = { (time_t)(due_ns / NS_PER_S),
						(long)(due_ns % NS_PER_S) };

			pthread_cond_timedwait(&closer->changed, &closer->lock, &due);
		} else {
			int fd = closer->fds.items[--closer->fds.count];

			pthread_mutex_unlock(&closer->lock);
			host_close(closer->host, fd);
			pthread_mutex_lock(&closer->lock);
		}
	}
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

void closer_init(struct closer *closer, const struct host *host)
{
	*closer = (struct closer){ .host = host };
	pthread_mutex_init(&closer->lock, NULL);
	thread_cond_init(&closer->changed);
}

void closer_deinit(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	closer->ending = true;
	pthread_cond_signal(&closer->changed);
	pthread_mutex_unlock(&closer->lock);
	if (closer->started)
		pthread_join(closer->thread, NULL);
	vec_deinit(&closer->fds);
	pthread_cond_destroy(&closer->changed);
	pthread_mutex_destroy(&closer->lock);
}

void closer_add(struct closer *closer, int fd)
{
	pthread_mutex_lock(&closer->lock);
	vec_push(&closer->fds, fd);
	pthread_cond_signal(&closer->changed);
	pthread_mutex_unlock(&closer->lock);
	if (!closer->started)
		closer->thread = thread_start("samptop-close", run, closer);
	closer->started = true;
}

void closer_hold_off(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	closer->not_before_ns = clock_ns(CLOCK_MONOTONIC) + HOLD_OFF_NS;
	pthread_mutex_unlock(&closer->lock);
}
