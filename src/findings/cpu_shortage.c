/* Findings that there is too little CPU, and why. */
#include "rules.h"

/* Every thread that wakes is queued for a moment, and for longer on a busy machine. So a lack of
 * CPUs counts only from this share of one thread's time, for threads that run for this share. */
#define LEAST_QUEUED 0.25
#define LEAST_RUNNING 0.05

static bool is_throttled(const struct time_site *site)
{
	return site_waits_for(site, WAIT_THROTTLED);
}

static bool is_in_run_queue(const struct time_site *site)
{
	return site_waits_for(site, WAIT_RUN_QUEUE);
}

static struct whole whole_with_queue(const struct inquiry *inquiry, const struct site_set *sites)
{
	struct whole whole = whole_of_threads(inquiry, sites);

	whole.unqueued = whole.elapsed;
	return whole;
}

void find_throttling(struct inquiry *inquiry, const struct site_set *process)
{
	AUTO(site_set_deinit)
	struct site_set waits = site_set_select(process, SITE_QUEUED, is_throttled);
	struct whole whole = whole_with_queue(inquiry, &waits);

	if (!inquiry_clears(inquiry, site_set_time(&waits), whole))
		return;
	struct draft draft = draft_begin(inquiry, FINDING_THROTTLED, &waits, whole);

	draft_say_waiters(&draft);
	draft_say(&draft, " for the cgroup's CPU limit, and it gets %.2f CPUs",
		  whole_of_running(process).time / inquiry->span);
	draft_say_function(&draft, ", mostly for ", site_set_mostly(&waits, SITE_FUNCTION));
	draft_say_details(&draft);
	draft_finish(&draft, "raise the limit (cpu.max, or the container's), or do less");
}

/* Returns what to try. */
static const char *say_why_queued(struct draft *draft, const struct site_set *process)
{
	const struct inquiry *inquiry = draft->inquiry;
	const struct report_summary *summary = report_summary(inquiry->sites.report);
	struct whole own = whole_of_running(process);
	double cpus = summary->cpu_count, got = own.time / inquiry->span;
	double wanted = own.elapsed / inquiry->span;
	double busy = cpus *
		      (summary->user_percent + summary->kernel_percent + summary->outside_percent) /
		      100;

	draft_say(draft, ": it could use %.1f CPUs and gets %.1f of the %u here", wanted, got,
		  summary->cpu_count);
	if (got > 0.75 * cpus)
		return "run fewer threads at once, or give it more CPUs";
	if (inquiry->timeline->run.partial)
		return wanted > cpus
			       ? "run fewer threads at once, and see what else runs on its CPUs"
			       : "see what else runs, and whether taskset or a cpuset holds it to few CPUs";
	if (busy < 0.75 * cpus) {
		draft_say(draft, ", while %.1f are idle", cpus - busy);
		return "see whether taskset or a cpuset holds it to few CPUs";
	}
	draft_say(draft, ", while other processes take %.1f", busy - got);
	return wanted > cpus ? "run fewer threads at once, and move the others away"
			     : "stop or move those, or raise its priority";
}

/* A full run queue holds up all processes alike, so only that which waits most is named. */
static void find_run_queue(struct inquiry *inquiry, double stolen_per_run)
{
	AUTO(site_set_deinit)
	struct site_set queued = site_set_select(&inquiry->all, SITE_QUEUED, is_in_run_queue);
	AUTO(site_sets_deinit)
	struct site_sets processes = site_set_split(&queued, SITE_BIT(SITE_PROCESS));

	if (!processes.count)
		return;
	const struct site_set *waits = &processes.items[0];
	AUTO(site_set_deinit)
	struct site_set process =
		site_set_with(&inquiry->all, SITE_PROCESS, site_set_text(waits, SITE_PROCESS));
	struct whole whole = whole_with_queue(inquiry, waits);
	struct whole runnable = whole_of_running(&process);
	struct value time = site_set_time(waits);

	/* A thread cannot tell stolen time from that in the run queue. */
	time.low -= stolen_per_run * runnable.time;
	/* Its idle threads were queued too, if they woke, and must not water the share down. */
	if (time.low < LEAST_QUEUED * fmax(inquiry->span, runnable.elapsed) ||
	    runnable.time < LEAST_RUNNING * inquiry->span ||
	    !inquiry_clears(inquiry, time,
			    (struct whole){ .unqueued = time.number, .elapsed = time.number }))
		return;
	struct draft draft = draft_begin(inquiry, FINDING_RUN_QUEUE, waits, whole);

	draft_say_waiters(&draft);
	draft_say(&draft, " for a CPU");
	const char *advice = say_why_queued(&draft, &process);

	draft_say_time(&draft);
	draft_finish(&draft, advice);
}

/* The kernel tells it only for whole CPUs, so threads are taken to lose it as they run. */
static void find_steal(struct inquiry *inquiry, double stolen_per_run)
{
	AUTO(site_set_deinit)
	struct site_set running = site_set_select(&inquiry->all, SITE_RUNNING, NULL);
	struct value stolen = value_scale(site_set_time(&running), stolen_per_run);
	double wanted = running.time.estimate + stolen.number;
	struct whole whole = { wanted, wanted, wanted };

	if (!inquiry_clears(inquiry, stolen, whole))
		return;
	struct draft draft = draft_begin(inquiry, FINDING_STEAL, &running, whole);

	draft.finding.time = stolen;
	draft.finding.share = share_of(stolen, wanted);
	draft.finding.function = NULL;
	draft_say(&draft, "the hypervisor steals ");
	draft_say_share(&draft);
	draft_say(&draft, " of the time that this machine's CPUs want to run");
	draft_say_time(&draft);
	draft_finish(&draft, "ask for dedicated CPUs or more CPU credit, or move to another host");
}

void find_cpu_shortage(struct inquiry *inquiry)
{
	double stolen_per_run = report_summary(inquiry->sites.report)->stolen_per_run;

	find_run_queue(inquiry, stolen_per_run);
	find_steal(inquiry, stolen_per_run);
}
