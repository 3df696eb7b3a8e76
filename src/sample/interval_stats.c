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
		for (size_t group = 0; group < evlist->groups.count; group++)
			cpu->clocks[group].ran_ns = 0;
		for (size_t lane = 0; lane < evlist->plan->lanes.count; lane++) {
			struct lane_state *state = &cpu->lanes[lane];

			state->recent = state->recent / 2 + (double)state->seen;
			state->seen = state->idle = state->refused = 0;
		}
	}
	return interval;
}

/* Reading a running group interrupts its CPU, so none is read without a reason. */
static bool is_always_read(const struct evlist *evlist, unsigned group)
{
	bool is_set = group < evlist->plan->set_count;

	if (!evlist->perf->rights.whole_cpus)
		return is_set && planner_uses_pmu(evlist->plan);
	return is_set ||
	       !(evlist_event(evlist, evlist->groups.items[group].first_lane)->flags & EVENT_TIMER);
}

static void read_groups(struct evlist *evlist)
{
	vec_each (cpu, &evlist->cpus) {
		for (unsigned i = 0; i < evlist->groups.count; i++)
			if (evlist_has_group(evlist, cpu, i) &&
			    (cpu->overflowed || is_always_read(evlist, i)))
				perf_group_read(evlist, cpu, i);
		cpu->overflowed = false;
	}
}

/* For how long tasks ran on a CPU in this interval, by the timer's samples. */
static double busy_ns_of(const struct evlist *evlist, const struct evlist_cpu *cpu)
{
	double busy_ns = 0;

	for (size_t lane = 0; lane < evlist->plan->lanes.count; lane++)
		if (evlist->plan->lanes.items[lane].event == evlist->plan->timer)
			busy_ns += (double)(cpu->lanes[lane].seen * cpu->lanes[lane].period);
	return busy_ns;
}

/* A thread's events also wait while it runs on another CPU, so the timer must tell whether a set
 * that did not run had any cause to. */
static void note_starving_threads(const struct evlist *evlist, const struct interval *interval,
				  unsigned index)
{
	struct evlist_cpu *cpu = &evlist->cpus.items[index];
	double busy = busy_ns_of(evlist, cpu) / (double)(interval->end_ns - interval->start_ns);

	for (unsigned set = 0; set < evlist->plan->set_count; set++) {
		struct group_clock *clock = &cpu->clocks[set];
		uint64_t *running_ns = interval_running(interval, index, set);

		clock->starved_ns += (uint64_t)(busy * (double)*running_ns);
		if (clock->ran_ns)
			clock->starved_ns = 0;
		/* Its events are unknown there, not 0. */
		if (clock->starved_ns >= STARVATION_NS)
			*running_ns = 0;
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

/* Returns the events of the samples that the kernel lost or held back. */
static double add_lane_losses(struct interval *interval, struct evlist_cpu *cpu, unsigned lane,
			      double share)
{
	struct lane_stats *stats = &interval->lanes[lane];
	struct lane_state *state = &cpu->lanes[lane];
	double events = state->lost_events * share;
	/* Samples of the idle task would have been dropped anyway. */
	double kept = state->seen ? 1 - (double)state->idle / (double)state->seen : 1;
	uint64_t lost = (uint64_t)llround(events * kept / (double)stats->sav);
	uint64_t throttled = (uint64_t)llround(state->throttled_events * kept / (double)stats->sav);
	struct cpu_loss loss = { (uint16_t)cpu->number, (uint16_t)lane,
				 .taken = state->seen - state->idle - state->refused,
				 .missed = lost + throttled + state->refused };

	state->missed_events = events + state->throttled_events;
	state->lost_events -= events;
	state->throttled_events = 0;
	stats->lost += lost + state->refused;
	stats->throttled += throttled;
	if (loss.missed)
		vec_push(&interval->losses, loss);
	return state->missed_events * kept;
}

static void add_losses(struct evlist *evlist, struct interval *interval, uint64_t origin_ns)
{
	const struct plan *plan = evlist->plan;
	double missed_ns = 0;

	for (unsigned i = 0; i < evlist->sampled_count; i++) {
		struct evlist_cpu *cpu = &evlist->cpus.items[i];
		double share = share_of_losses(cpu, origin_ns + interval->start_ns,
					       origin_ns + interval->end_ns);

		for (unsigned lane = 0; lane < plan->lanes.count; lane++) {
			double events = add_lane_losses(interval, cpu, lane, share);

			missed_ns += plan->lanes.items[lane].event == plan->timer ? events : 0;
		}
	}
	/* The timer's missing samples were of busy time too, and are taken to be like the rest. */
	uint64_t busy_ns = interval->user_ns + interval->kernel_ns + interval->outside_ns;
	double growth = busy_ns ? missed_ns / (double)busy_ns : 0;

	interval->user_ns += (uint64_t)(busy_ns ? (double)interval->user_ns * growth : missed_ns);
	interval->kernel_ns += (uint64_t)((double)interval->kernel_ns * growth);
	interval->outside_ns += (uint64_t)((double)interval->outside_ns * growth);
}

/* What was counted and has no sample is in unfinished periods. Tasks that live on will finish
 * theirs, and one that ended has left at most one on each CPU that it ran on: seldom over two. */
static void add_unfinished(struct evlist *evlist, struct interval *interval, unsigned lane)
{
	struct lane_stats *stats = &interval->lanes[lane];
	uint64_t counted = 0, accounted = 0;

	vec_each (cpu, &evlist->cpus) {
		counted += cpu->lanes[lane].counted;
		accounted += cpu->lanes[lane].sampled + cpu->lanes[lane].explained;
	}
	stats->unfinished =
		MIN(counted - MIN(counted, accounted), 2 * interval->ended_tids.count * stats->sav);
	evlist->cpus.items[0].lanes[lane].explained += stats->unfinished;
}

static void add_counts(struct evlist *evlist, struct interval *interval, unsigned group)
{
	unsigned first = evlist->groups.items[group].first_lane;

	for (unsigned lane = first; lane < first + evlist->groups.items[group].lane_count; lane++) {
		struct lane_stats *stats = &interval->lanes[lane];
		unsigned flags = evlist_event(evlist, lane)->flags;

		if (flags & EVENT_TIMER)
			continue;
		stats->has_count = true;
		vec_each (cpu, &evlist->cpus) {
			struct lane_state *state = &cpu->lanes[lane];

			stats->counted += state->counted - state->counted_at_interval;
			state->counted_at_interval = state->counted;
		}
		if (flags & EVENT_HARDWARE && !evlist->perf->rights.whole_cpus)
			add_unfinished(evlist, interval, lane);
	}
}

void interval_stats_finish(struct evlist *evlist, struct interval *interval, uint64_t origin_ns)
{
	read_groups(evlist);
	for (unsigned i = 0; i < evlist->sampled_count; i++) {
		add_running_times(evlist, interval, i, origin_ns + interval->end_ns);
		if (!evlist->perf->rights.whole_cpus && planner_uses_pmu(evlist->plan))
			note_starving_threads(evlist, interval, i);
	}
	for (unsigned group = 0; group < evlist->groups.count; group++)
		if (is_always_read(evlist, group))
			add_counts(evlist, interval, group);
	add_losses(evlist, interval, origin_ns);
}
