#include "health.h"

#include <sys/param.h>

#include "samptop/base/clock.h"

/* Longer than the kernel makes a group wait when it shares the counters with others. */
#define STARVATION_NS (30 * NS_PER_MS)
#define LONGEST_RETRY_PAUSE_NS (64 * NS_PER_S)
/* Cycles in a nanosecond, on a CPU as slow as any. */
#define SLOWEST_GHZ 0.2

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

/* Some virtual machines have counters that count, but never interrupt. */
void health_note_interval(struct counter_health *health, const struct interval *interval)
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
	health->constraints.dead_pmu =
		health->expected_samples > 50 + 2.0 * interval->cpu_count * plan->set_count;
}

/* A CPU on which a set has stopped running, or -1. */
static int find_starved_cpu(const struct evlist *evlist)
{
	for (unsigned set = 0; set < evlist->plan->set_count; set++) {
		size_t starved = 0;
		int number = -1;

		vec_each (cpu, &evlist->cpus) {
			if (cpu->clocks[set].starved_ns >= STARVATION_NS) {
				starved++;
				number = cpu->number;
			}
		}
		/* A thread's events also wait while it runs on another CPU. */
		if (evlist->perf->rights.whole_cpus ? starved > 0
						    : starved == evlist->sampled_count)
			return number;
	}
	return -1;
}

bool health_wants_new_plan(struct counter_health *health, const struct evlist *evlist,
			   bool cpus_changed, uint64_t now_ns)
{
	bool pmu = planner_uses_pmu(evlist->plan);
	int starved_cpu = pmu ? find_starved_cpu(evlist) : -1;

	if (!cpus_changed && starved_cpu < 0 && !(pmu && health->constraints.dead_pmu)) {
		if (now_ns > health->retry_ns + health->retry_pause_ns)
			health->retry_pause_ns = 0;
		return false;
	}
	if (now_ns < health->retry_ns)
		return false;
	if (starved_cpu >= 0)
		health->constraints.starved_cpu = starved_cpu;
	return true;
}

void health_delay_retry(struct counter_health *health, uint64_t now_ns)
{
	health->retry_ns = now_ns + health->retry_pause_ns;
	health->retry_pause_ns = MIN(2 * health->retry_pause_ns + NS_PER_S, LONGEST_RETRY_PAUSE_NS);
}
