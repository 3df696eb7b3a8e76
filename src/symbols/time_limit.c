#include "time_limit.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "samptop/base/mem.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* A thread keeps its own, since making one takes longer than most of what it guards. */
struct guard {
	timer_t timer;
	sigjmp_buf way_out;
	volatile sig_atomic_t running;
};

static pthread_key_t guard_key;

static void jump_out(int number, siginfo_t *info, void *context)
{
	struct guard *guard = info->si_value.sival_ptr;

	(void)number;
	(void)context;
	if (info->si_code == SI_TIMER && guard->running)
		siglongjmp(guard->way_out, 1);
}

static void guard_free(void *guard)
{
	timer_delete(((struct guard *)guard)->timer);
	free(guard);
}

static void set_up(void)
{
	struct sigaction action = { .sa_sigaction = jump_out,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER };

	pthread_key_create(&guard_key, guard_free);
	sigaction(SIGVTALRM, &action, NULL);
}

static struct guard *guard_new(void)
{
	AUTO_FREE struct guard *guard = mem_new(1, sizeof *guard);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = guard };
	sigset_t alarm;

	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &guard->timer) < 0)
		return NULL;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	pthread_setspecific(guard_key, guard);
	return TAKE(guard);
}

static bool run_guarded(struct guard *guard, uint64_t cpu_ns, void (*run)(void *context),
			void *context)
{
	if (sigsetjmp(guard->way_out, false))
		return false;
	guard->running = true;
	timer_settime(guard->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = (long)cpu_ns },
		      NULL);
	run(context);
	timer_settime(guard->timer, 0, &(struct itimerspec){ 0 }, NULL);
	return true;
}

bool time_limit_run(uint64_t cpu_ns, void (*run)(void *context), void *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	struct guard *guard = pthread_getspecific(guard_key);

	if (!guard && !(guard = guard_new()))
		return false;
	bool finished = run_guarded(guard, cpu_ns, run, context);

	guard->running = false;
	return finished;
}
