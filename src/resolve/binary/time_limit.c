#include "time_limit.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static void jump_out(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	if (info->si_code == SI_TIMER)
		siglongjmp(*(sigjmp_buf *)info->si_value.sival_ptr, 1);
}

static bool run_with_timer(timer_t timer, sigjmp_buf *way_out, uint64_t cpu_ns,
			   void (*run)(void *context), void *context)
{
	if (sigsetjmp(*way_out, false))
		return false;
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = (long)cpu_ns }, NULL);
	run(context);
	timer_settime(timer, 0, &(struct itimerspec){ 0 }, NULL);
	return true;
}

bool time_limit_run(uint64_t cpu_ns, void (*run)(void *context), void *context)
{
	sigjmp_buf way_out;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = &way_out };
	struct sigaction action = { .sa_sigaction = jump_out, .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t alarm, before;
	timer_t timer;

	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0)
		return false;
	sigaction(SIGVTALRM, &action, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
	bool finished = run_with_timer(timer, &way_out, cpu_ns, run, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	timer_delete(timer);
	return finished;
}
