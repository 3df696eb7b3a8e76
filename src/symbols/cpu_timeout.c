#include "cpu_timeout.h"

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
struct cpu_timer {
	timer_t id;
	sigjmp_buf way_out;
	volatile sig_atomic_t running;
};

static pthread_key_t timer_key;

static void jump_out(int number, siginfo_t *info, void *context)
{
	struct cpu_timer *timer = info->si_value.sival_ptr;

	(void)number;
	(void)context;
	if (info->si_code == SI_TIMER && timer->running)
		siglongjmp(timer->way_out, 1);
}

static void cpu_timer_free(void *timer)
{
	timer_delete(((struct cpu_timer *)timer)->id);
	free(timer);
}

static void set_up(void)
{
	struct sigaction action = { .sa_sigaction = jump_out,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER };

	pthread_key_create(&timer_key, cpu_timer_free);
	sigaction(SIGVTALRM, &action, NULL);
}

static struct cpu_timer *cpu_timer_new(void)
{
	AUTO_FREE struct cpu_timer *timer = mem_new(1, sizeof *timer);
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = timer };
	sigset_t alarm;

	event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer->id) < 0)
		return NULL;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	pthread_setspecific(timer_key, timer);
	return TAKE(timer);
}

static bool run_guarded(struct cpu_timer *timer, uint64_t cpu_ns, void (*run)(void *context),
			void *context)
{
	if (sigsetjmp(timer->way_out, false))
		return false;
	timer->running = true;
	timer_settime(timer->id, 0, &(struct itimerspec){ .it_value.tv_nsec = (long)cpu_ns }, NULL);
	run(context);
	timer_settime(timer->id, 0, &(struct itimerspec){ 0 }, NULL);
	return true;
}

bool cpu_timeout_run(uint64_t cpu_ns, void (*run)(void *context), void *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	struct cpu_timer *timer = pthread_getspecific(timer_key);

	if (!timer && !(timer = cpu_timer_new()))
		return false;
	bool finished = run_guarded(timer, cpu_ns, run, context);

	timer->running = false;
	return finished;
}
