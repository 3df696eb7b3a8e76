#include "cpu_timeout.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Set while this thread runs under its timer. */
static _Thread_local sigjmp_buf *volatile way_out;

static void jump_out(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	if (info->si_code == SI_TIMER && way_out)
		siglongjmp(*way_out, 1);
}

static bool run_until_signal(void (*run)(void *context), void *context)
{
	sigjmp_buf here;
	volatile bool finished = false;

	if (!sigsetjmp(here, false)) {
		way_out = &here;
		run(context);
		finished = true;
	}
	way_out = NULL;
	return finished;
}

bool cpu_timeout_run(uint64_t cpu_ns, void (*run)(void *context), void *context)
{
	struct sigaction action = { .sa_sigaction = jump_out,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	/* It repeats, in case the first signal comes before there is a way out. */
	struct timespec limit = { .tv_nsec = (long)cpu_ns };
	sigset_t alarm;
	timer_t timer;

	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
		return false;
	sigaction(SIGVTALRM, &action, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	timer_settime(timer, 0, &(struct itimerspec){ limit, limit }, NULL);
	bool finished = run_until_signal(run, context);

	timer_delete(timer);
	return finished;
}
