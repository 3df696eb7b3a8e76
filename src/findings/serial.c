/* The finding that one thread runs flat out while the others wait for it. */
#include "rules.h"

/* The thread is runnable for this share of the span, and has this share of all running time. */
#define LEAST_BUSY 0.6
#define LEAST_OF_RUNNING 0.6
/* Another waits for this share of its time. */
#define LEAST_WAITING 0.5
/* It gets work if it runs for this share of its time, or has been woken so often. */
#define LEAST_WORK 0.01
enum { LEAST_WAKEUPS = 4 };

static bool waits_for_a_thread(const struct time_site *site)
{
	/* Go's threads park alike whether goroutines wait or not. */
	return site_waits_for(site, WAIT_CONDITION) &&
	       !text_matches(site->texts[SITE_FUNCTION], "runtime.*") &&
	       !text_matches(site->texts[SITE_CALLEE], "*@(join|tstate_lock)*");
}

/* A worker of a library's pool waits in that library's code. */
static bool runs_user_code(const struct site_set *process, uint32_t thread)
{
	vec_each (site, process)
		if ((*site)->thread == thread && (*site)->owner <= OWNER_UNNAMED)
			return true;
	return false;
}

/* A thread that gets no work is merely idle, and so is one that only a timeout wakes. */
static bool depends_on_others(const struct inquiry *inquiry, const struct site_set *waits)
{
	const struct site_thread *thread = site_thread(&inquiry->sites, waits->items[0]);
	const char *callee = site_set_mostly(waits, SITE_CALLEE);
	double wakeups = 0;

	vec_each (site, waits)
		wakeups += (*site)->wakeups;
	if (waits->time.estimate < LEAST_WAITING * (thread->wall_ns - thread->queued_ns))
		return false;
	return text_matches(callee, "*@(barrier|Barrier)*") ||
	       (wakeups >= LEAST_WAKEUPS &&
		(thread->running_ns >= LEAST_WORK * thread->wall_ns ||
		 text_matches(callee, "*@(cond_wait|sem_wait|condition_variable::wait[(<])*")));
}

static void tell_of_serial(struct inquiry *inquiry, const struct site_set *busy,
			   const struct site_set *waits)
{
	const struct site_thread *thread = site_thread(&inquiry->sites, busy->items[0]);
	const char *name = site_set_top(busy, SITE_THREAD).text;
	const char *function = site_set_mostly(busy, SITE_FUNCTION);
	struct draft draft =
		draft_begin(inquiry, FINDING_SERIAL, waits, whole_of_threads(inquiry, waits));
	struct finding_evidence *evidence = &draft.finding.evidence;

	if (name && name != draft.finding.process)
		draft_say(&draft, "thread %s", name);
	else
		draft_say(&draft, "one thread");
	draft_say(&draft, " is busy %.0f%% of the time",
		  fmin(100, 100 * (thread->running_ns + thread->queued_ns) / inquiry->span));
	draft_say_function(&draft, ", mostly in ", function);
	draft_say(&draft, ", while ");
	draft_say_waiters(&draft);
	if (waits->items[0]->owner <= OWNER_UNNAMED)
		draft_say_place(&draft);
	draft_say_time(&draft);
	draft.finding.function = site_set_top(busy, SITE_FUNCTION).text;
	draft.finding.line = function ? site_set_mostly(busy, SITE_LINE) : NULL;
	strlist_deinit(&evidence->where);
	*evidence = (struct finding_evidence){ BY_THREAD | BY_FUNCTION, TIME_BOTH, KERNEL_CALLER,
					       .row = site_set_top(busy, SITE_SYMBOL).text };
	strlist_format(&evidence->where, "PID=%u", thread->pid);
	draft_finish(&draft, "share out that thread's work, since more threads will not help");
}

void find_serial(struct inquiry *inquiry, const struct site_set *process)
{
	AUTO(site_set_deinit)
	struct site_set running = site_set_select(process, SITE_RUNNING, NULL);
	AUTO(site_sets_deinit)
	struct site_sets threads = site_set_split(&running, SITE_EACH_THREAD);

	if (!threads.count)
		return;
	const struct site_set *busy = &threads.items[0];
	const struct site_thread *thread = site_thread(&inquiry->sites, busy->items[0]);

	if (thread->running_ns + thread->queued_ns < LEAST_BUSY * inquiry->span ||
	    busy->time.estimate < LEAST_OF_RUNNING * running.time.estimate)
		return;
	AUTO(site_set_deinit)
	struct site_set waits = site_set_select(process, SITE_BLOCKED, waits_for_a_thread);
	AUTO(site_sets_deinit) struct site_sets waiters = site_set_split(&waits, SITE_EACH_THREAD);
	AUTO(site_set_deinit) struct site_set starved = { 0 };
	unsigned count = 0;

	vec_each (waiter, &waiters) {
		const struct site_thread *other = site_thread(&inquiry->sites, waiter->items[0]);

		if (other == thread || other->pid != thread->pid || other->host != thread->host ||
		    !depends_on_others(inquiry, waiter) ||
		    !runs_user_code(process, waiter->items[0]->thread))
			continue;
		site_set_extend(&starved, waiter);
		count++;
	}
	/* To hand work to one thread and wait for it is no more than a call. */
	if (count > 1 &&
	    inquiry_clears(inquiry, site_set_time(&starved), whole_of_threads(inquiry, &starved)))
		tell_of_serial(inquiry, busy, &starved);
}
