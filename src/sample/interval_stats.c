#include "interval_stats.h"

#include <math.h>
#include <sys/param.h>

#include "perf_group.h"

struct interval *interval_stats_begin(struct evlist *evlist, const uint64_t *savs,
				      uint64_t start_ns)
{
	struct interval *interval = interval_new(evlist->plan, evlist->sampled_count);

	interval->start_ns = start_ns;
	for (size_t lane = 0; lane < evlist->plan->lanes.count; lane++)
		interval->lanes[lane].sav = savs[evlist->plan->lanes.items[lane].event];
	for (size_t i = 0; i < evlist->sampled_count; i++) {
		struct evlist_cpu *cpu = &evlist->cpus.items[i];

		interval->cpus[i] = (uint16_t)cpu->number;
		for (size_t lane = 0; lane < evlist->plan->lanes.count; lane++) {
			struct lane_state *state = &cpu->lanes[lane];

			state->recent = state->recent / 2 + (double)state->seen;
			state->seen = state->idle = 0;
		}
	}
	return interval;
}

/* Reading a running group interrupts its CPU, so none is read without a reason. */
static void read_groups(struct evlist *evlist)
{
	bool watch_sets = evlist->perf->rights.whole_cpus || planner_uses_pmu(evlist->plan);

	vec_each (cpu, &evlist->cpus) {
		for (unsigned i = 0; i < evlist->groups.count; i++)
			if (evlist_has_group(evlist, cpu, i) &&
			    (cpu->overflowed || (watch_sets && i < evlist->plan->set_count)))
				perf_group_read(evlist, cpu, i);
		cpu->overflowed = false;
	}
}

/* Time on that lies past the interval's end is left for the next. */
static void add_running_times(struct evlist *evlist, struct interval *interval, unsigned index,
			      uint64_t end_ns)
{
	uint64_t room_ns = interval->end_ns - interval->start_ns;

	for (unsigned set = 0; set < evlist->plan->set_count; set++) {
		struct group_clock *clock = &evlist->cpus.items[index].clocks[set];
		uint64_t total_ns = group_clock_total_ns(clock, end_ns);
		uint64_t on_ns = MIN(total_ns - MIN(clock->accounted_ns, total_ns), room_ns);

		room_ns -= on_ns;
		clock->accounted_ns += on_ns;
		*interval_running(interval, index, set) = (uint64_t)((double)on_ns * clock->share);
	}
}

/* If we were stopped, a ring stayed full over several intervals. This is the share of its losses,
 * of those that no interval holds yet, that falls into the given time. */
static double share_of_losses(const struct evlist_cpu *cpu, uint64_t start_ns, uint64_t end_ns)
{
	uint64_t from_ns = MAX(cpu->full_ns, start_ns);

	if (end_ns >= cpu->found_full_ns)
		return 1;
	return end_ns > from_ns
		       ? (double)(end_ns - from_ns) / (double)(cpu->found_full_ns - from_ns)
		       : 0;
}

static void add_losses(struct evlist *evlist, struct interval *interval, size_t lane,
		       uint64_t origin_ns)
{
	struct lane_stats *stats = &interval->lanes[lane];
	double lost = 0, throttled = 0;

	vec_each (cpu, &evlist->cpus) {
		struct lane_state *state = &cpu->lanes[lane];
		double events =
			state->lost_events * share_of_losses(cpu, origin_ns + interval->start_ns,
							     origin_ns + interval->end_ns);
		/* Samples of the idle task would have been dropped anyway. */
		double kept = state->seen ? 1 - (double)state->idle / (double)state->seen : 1;

		lost += events * kept;
		throttled += state->throttled_events * kept;
		state->missed_events = events + state->throttled_events;
		state->lost_events -= events;
		state->throttled_events = 0;
	}
	stats->lost += (uint64_t)llround(lost / (double)stats->sav);
	stats->throttled += (uint64_t)llround(throttled / (double)stats->sav);
	if (evlist->plan->lanes.items[lane].event != evlist->plan->timer)
		return;
	/* The timer's missing samples were of busy time too, and are taken to be like the rest. */
	uint64_t busy_ns = interval->user_ns + interval->kernel_ns + interval->outside_ns;
	double growth = busy_ns ? (lost + throttled) / (double)busy_ns : 0;

	interval->user_ns +=
		(uint64_t)(busy_ns ? (double)interval->user_ns * growth : lost + throttled);
	interval->kernel_ns += (uint64_t)((double)interval->kernel_ns * growth);
	interval->outside_ns += (uint64_t)((double)interval->outside_ns * growth);
}

void interval_stats_finish(struct evlist *evlist, struct interval *interval, uint64_t origin_ns)
{
	read_groups(evlist);
	for (unsigned i = 0; i < evlist->sampled_count; i++)
		add_running_times(evlist, interval, i, origin_ns + interval->end_ns);
	for (size_t lane = 0; lane < evlist->plan->lanes.count; lane++)
		add_losses(evlist, interval, lane, origin_ns);
}
