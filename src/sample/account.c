#include "account.h"

#include <math.h>

#include "samptop/base/clock.h"

/* Longer than the kernel makes a group wait when it shares the counters with others. */
#define STARVATION_NS (30 * NS_PER_MS)
/* Cycles in a nanosecond, on a CPU as slow as any. */
#define SLOWEST_GHZ 0.2

struct interval *account_open(struct rig *rig, const uint64_t *savs, uint64_t start_ns)
{
	struct interval *interval = interval_new(rig->plan, rig->sampled_count);

	interval->start_ns = start_ns;
	for (size_t lane = 0; lane < rig->plan->lanes.count; lane++)
		interval->lanes[lane].sav = savs[rig->plan->lanes.items[lane].event];
	for (size_t i = 0; i < rig->sampled_count; i++) {
		struct cpu *cpu = &rig->cpus.items[i];

		interval->cpus[i] = (uint16_t)cpu->number;
		for (size_t lane = 0; lane < rig->plan->lanes.count; lane++) {
			struct tally *tally = &cpu->tallies[lane];

			tally->recent = tally->recent / 2 + (double)tally->seen;
			tally->seen = tally->idle = 0;
		}
	}
	return interval;
}

/* Reading a running group interrupts its CPU, so none is read without a reason. */
void account_read(struct rig *rig)
{
	bool watch_sets = rig->host->rights.whole_cpus || planner_uses_pmu(rig->plan);

	vec_each (cpu, &rig->cpus) {
		for (unsigned i = 0; i < rig->groups.count; i++)
			if (rig_runs_on(rig, cpu, i) &&
			    (cpu->overflowed || (watch_sets && i < rig->plan->set_count)))
				rig_read(rig, cpu, i);
		cpu->overflowed = false;
	}
}

/* Time on that lies past the interval's end is left for the next. */
static void book_running(struct rig *rig, struct interval *interval, unsigned index,
			 uint64_t end_ns)
{
	uint64_t room_ns = interval->end_ns - interval->start_ns;

	for (unsigned set = 0; set < rig->plan->set_count; set++) {
		struct duty *duty = &rig->cpus.items[index].duties[set];
		uint64_t total_ns = duty_total_ns(duty, end_ns);
		uint64_t on_ns = total_ns > duty->charged_ns ? total_ns - duty->charged_ns : 0;

		if (on_ns > room_ns)
			on_ns = room_ns;
		room_ns -= on_ns;
		duty->charged_ns += on_ns;
		*interval_running(interval, index, set) = (uint64_t)((double)on_ns * duty->share);
	}
}

/* If we were stopped, a ring stayed full over several intervals. This is the share of its losses,
 * of those not yet booked, that falls into the given time. */
static double share_of_losses(const struct cpu *cpu, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t from_ns = cpu->full_ns > start_ns ? cpu->full_ns : start_ns;

	if (end_ns >= cpu->relieved_ns)
		return 1;
	return end_ns > from_ns ? (double)(end_ns - from_ns) / (double)(cpu->relieved_ns - from_ns)
				: 0;
}

static void book_losses(struct rig *rig, struct interval *interval, size_t lane, uint64_t origin_ns)
{
	struct lane_stats *stats = &interval->lanes[lane];
	double lost = 0, throttled = 0;

	vec_each (cpu, &rig->cpus) {
		struct tally *tally = &cpu->tallies[lane];
		double events =
			tally->lost_events * share_of_losses(cpu, origin_ns + interval->start_ns,
							     origin_ns + interval->end_ns);
		/* Samples of the idle task would have been dropped anyway. */
		double kept = tally->seen ? 1 - (double)tally->idle / (double)tally->seen : 1;

		lost += events * kept;
		throttled += tally->throttled_events * kept;
		tally->missed_events = events + tally->throttled_events;
		tally->lost_events -= events;
		tally->throttled_events = 0;
	}
	stats->lost += (uint64_t)llround(lost / (double)stats->sav);
	stats->throttled += (uint64_t)llround(throttled / (double)stats->sav);
	if (rig->plan->lanes.items[lane].event != rig->plan->timer)
		return;
	/* The timer's missing samples were of busy time too, and are taken to be like the rest. */
	uint64_t busy_ns = interval->user_ns + interval->kernel_ns + interval->outside_ns;
	double growth = busy_ns ? (lost + throttled) / (double)busy_ns : 0;

	interval->user_ns +=
		(uint64_t)(busy_ns ? (double)interval->user_ns * growth : lost + throttled);
	interval->kernel_ns += (uint64_t)((double)interval->kernel_ns * growth);
	interval->outside_ns += (uint64_t)((double)interval->outside_ns * growth);
}

void account_close(struct rig *rig, struct interval *interval, uint64_t origin_ns)
{
	for (unsigned i = 0; i < rig->sampled_count; i++)
		book_running(rig, interval, i, origin_ns + interval->end_ns);
	for (size_t lane = 0; lane < rig->plan->lanes.count; lane++)
		book_losses(rig, interval, lane, origin_ns);
}

int account_starved_cpu(const struct rig *rig)
{
	for (unsigned set = 0; set < rig->plan->set_count; set++) {
		size_t starved = 0;
		int number = -1;

		vec_each (cpu, &rig->cpus) {
			if (cpu->duties[set].starved_ns >= STARVATION_NS) {
				starved++;
				number = cpu->number;
			}
		}
		/* A thread's events also wait while it runs on another CPU. */
		if (rig->host->rights.whole_cpus ? starved > 0 : starved == rig->sampled_count)
			return number;
	}
	return -1;
}

double account_expected_samples(const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	double length_ns = (double)(interval->end_ns - interval->start_ns), running_ns = 0;

	for (size_t i = 0; i < (size_t)interval->cpu_count * plan->set_count; i++)
		running_ns += (double)interval->running_ns[i];
	return (double)interval->user_ns * running_ns / length_ns / interval->cpu_count *
	       SLOWEST_GHZ / (double)interval->lanes[0].sav;
}
