#include "health.h"

#include <sys/param.h>

#include "samptop/base/clock.h"

#define FIRST_RECHECK_NS (2 * NS_PER_S)
#define LONGEST_RETRY_PAUSE_NS (64 * NS_PER_S)
/* Cycles in a nanosecond, on a CPU as slow as any. */
#define SLOWEST_GHZ 0.2
/* In so many cycles, most programs cause every common event. */
#define MANY_CYCLES UINT64_C(100000000)

void health_init(struct counter_health *health, const struct perf_api *perf, unsigned max_counters)
{
	*health = (struct counter_health){
		.constraints = { max_counters, .starved_cpu = -1 },
		.guest_ticks = kernel_guest_ticks(perf->kernel),
		.recheck_ns = perf_now(perf) + FIRST_RECHECK_NS,
		.recheck_pause_ns = FIRST_RECHECK_NS,
	};
}

static void constrain(struct counter_health *health, bool *constraint)
{
	health->outdated |= !*constraint;
	*constraint = true;
}

/* How many samples the reference must have taken, by the timer, if it is `cycles`. */
static double least_reference_samples(const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	double length_ns = (double)(interval->end_ns - interval->start_ns), running_ns = 0;

	for (size_t i = 0; i < (size_t)interval->cpu_count * plan->set_count; i++)
		running_ns += (double)interval->running_ns[i];
	return (double)interval->user_ns * running_ns / length_ns / interval->cpu_count *
	       SLOWEST_GHZ / (double)interval->lanes[0].sav;
}

/* Some virtual machines have counters that count, but never interrupt, or never for a precise
 * event. */
static void check_reference_fires(struct counter_health *health, const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	const struct event *reference = &plan->events.items[PLAN_REFERENCE];

	if (!(reference->flags & EVENT_HARDWARE) || reference->exclude_user)
		return;
	for (size_t i = 0; i < plan->lanes.count; i++)
		health->reference_fired |= plan->lanes.items[i].event == PLAN_REFERENCE &&
					   interval->lanes[i].taken + interval->lanes[i].lost;
	if (health->reference_fired)
		return;
	health->expected_samples += least_reference_samples(interval);
	/* Each CPU and set may hold an unfinished period. */
	if (health->expected_samples <= 50 + 2.0 * interval->cpu_count * plan->set_count)
		return;
	constrain(health, reference->precise ? &health->constraints.dead_precision
					     : &health->constraints.dead_pmu);
	health->expected_samples = 0;
}

/* In each set, the reference's lane comes first. */
static bool has_silent_event(const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	uint64_t cycles = 0;

	for (size_t i = 0; i < plan->lanes.count; i++) {
		struct lane lane = plan->lanes.items[i];
		const struct event *event = &plan->events.items[lane.event];
		const struct lane_stats *stats = &interval->lanes[i];

		if (lane.event == PLAN_REFERENCE)
			cycles = stats->counted;
		else if (event->common && stats->has_count && !stats->counted &&
			 cycles > MANY_CYCLES)
			return true;
	}
	return false;
}

void health_note_interval(struct counter_health *health, const struct active_plan *active,
			  const struct interval *interval)
{
	const struct evlist *evlist = active->evlist;

	health->suspicious = has_silent_event(interval);
	if (!planner_uses_pmu(evlist->plan))
		return;
	check_reference_fires(health, interval);
	for (size_t i = 0; i < evlist->plan->events.count; i++)
		if (evlist->plan->events.items[i].precise &&
		    audit_doubts(&active->audit, evlist, i))
			constrain(health, &health->constraints.dead_precision);
	/* A guest's time is the kernel's. */
	if (evlist->perf->rights.kernel_mode && !health->constraints.guests &&
	    kernel_guest_ticks(evlist->perf->kernel) > health->guest_ticks)
		constrain(health, &health->constraints.guests);
}

/* A CPU on which a set has stopped running, or -1. */
static int find_starved_cpu(const struct evlist *evlist)
{
	vec_each (cpu, &evlist->cpus)
		for (unsigned set = 0; set < evlist->plan->set_count; set++)
			if (cpu->clocks[set].starved_ns >= STARVATION_NS)
				return cpu->number;
	return -1;
}

bool health_wants_new_plan(struct counter_health *health, const struct evlist *evlist,
			   bool cpus_changed, uint64_t now_ns)
{
	bool pmu = planner_uses_pmu(evlist->plan);
	int starved_cpu = pmu ? find_starved_cpu(evlist) : -1;

	if (!cpus_changed && starved_cpu < 0 && !health->outdated) {
		if (now_ns > health->retry_ns + health->retry_pause_ns)
			health->retry_pause_ns = 0;
		return false;
	}
	if (now_ns < health->retry_ns)
		return false;
	if (starved_cpu < 0)
		return true;
	health->constraints.starved_cpu = starved_cpu;
	if (!health->constraints.sets_before_starving)
		health->constraints.sets_before_starving = evlist->plan->set_count;
	return true;
}

bool health_wants_recheck(struct counter_health *health, const struct evlist *evlist,
			  uint64_t now_ns)
{
	if ((!evlist->placement.degraded && !health->suspicious) || now_ns < health->recheck_ns)
		return false;
	health->recheck_pause_ns = MIN(2 * health->recheck_pause_ns, LONGEST_RETRY_PAUSE_NS);
	health->recheck_ns = now_ns + health->recheck_pause_ns;
	return true;
}

void health_delay_retry(struct counter_health *health, uint64_t now_ns)
{
	health->retry_ns = now_ns + health->retry_pause_ns;
	health->retry_pause_ns = MIN(2 * health->retry_pause_ns + NS_PER_S, LONGEST_RETRY_PAUSE_NS);
}
