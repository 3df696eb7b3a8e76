#include "block.h"

#include <math.h>

#include "samptop/base/clock.h"

/* A set that has a CPU to itself and ran for this share of the time ran for all of it: the rest
 * is the skew between reading the clock and reading the counter. */
#define WHOLE_SHARE 0.98
/* A counter that ran through so many on each CPU should have taken a sample, also if its period
 * was begun afresh a few times. */
#define MANY_PERIODS 4

/* It takes a while to find that an event is dead, and until then it is planned like any other. A
 * count of less than a period for each CPU is a sign of life that needs no sample. Where only
 * precise samples fail, the next plan takes others, and no plan calls the event dead. */
static bool is_silent(const struct block *block, const struct interval *interval, size_t lane)
{
	size_t planned = block->plan->lanes.items[lane].event;
	int event = block->events[planned];
	const struct lane_stats *stats = &interval->lanes[lane];

	if (event < 0 || stats->taken || stats->lost || stats->throttled)
		return false;
	double periods = (double)stats->counted / ((double)stats->sav * interval->cpu_count);

	if (block->schema->events.items[event].why_dead)
		return !stats->counted || periods >= 1;
	return block->plan->events.items[planned].flags & EVENT_PRECISE && periods >= MANY_PERIODS;
}

bool block_fits(const struct block *block, const struct interval *interval)
{
	if (!block->count)
		return true;
	if (block->count == BLOCK_MAX_INTERVALS || block->plan != interval->plan)
		return false;
	for (size_t lane = 0; lane < block->plan->lanes.count; lane++)
		if (block->silent[lane] != is_silent(block, interval, lane))
			return false;
	return true;
}

void block_add(struct block *block, struct interval *interval)
{
	if (!block->count) {
		block->plan = interval->plan;
		schema_map_events(block->schema, block->plan, block->events);
		for (size_t lane = 0; lane < block->plan->lanes.count; lane++)
			block->silent[lane] = is_silent(block, interval, lane);
	}
	block->intervals[block->count++] = interval_ref(interval);
	block->length_ns += interval->end_ns - interval->start_ns;
	for (unsigned i = 0; i < interval->cpu_count; i++)
		if (interval->cpus[i] >= block->cpu_limit)
			block->cpu_limit = interval->cpus[i] + 1U;
}

void block_clear(struct block *block)
{
	for (size_t i = 0; i < block->count; i++)
		interval_unref(block->intervals[i]);
	vec_each (kind, &block->kinds)
		free(kind->schedules);
	vec_deinit(&block->kinds);
	free(block->apart);
	free(block->cpus);
	free(block->coverages);
	free(block->loss_factors);
	*block = (struct block){ .schema = block->schema };
}

static void find_set_coverages(struct block *block)
{
	unsigned set_count = block->plan->set_count;
	size_t stride = set_count + block->schema->channels.count;
	AUTO_FREE double *watched_ns = mem_new(block->cpu_limit, sizeof *watched_ns);

	block->cpus = mem_new(block->cpu_limit, sizeof *block->cpus);
	block->coverages = mem_new(block->cpu_limit * stride, sizeof *block->coverages);
	for (size_t i = 0; i < block->count; i++) {
		const struct interval *interval = block->intervals[i];

		for (unsigned index = 0; index < interval->cpu_count; index++) {
			unsigned number = interval->cpus[index];
			struct block_cpu *cpu = &block->cpus[number];

			cpu->set_coverages = &block->coverages[number * stride];
			cpu->channel_coverages = cpu->set_coverages + set_count;
			watched_ns[number] += (double)(interval->end_ns - interval->start_ns);
			for (unsigned set = 0; set < set_count; set++)
				cpu->set_coverages[set] +=
					(double)*interval_running(interval, index, set);
		}
	}
	for (unsigned number = 0; number < block->cpu_limit; number++)
		for (unsigned set = 0; block_cpu(block, number) && set < set_count; set++)
			block->cpus[number].set_coverages[set] /= fmax(watched_ns[number], 1);
}

/* Whether an event has lanes among these, and all of them are silent. */
static bool is_dead(const struct block *block, int event, struct schedule among)
{
	bool any = false;

	for (size_t i = 0; i < block->plan->lanes.count; i++) {
		struct lane lane = block->plan->lanes.items[i];

		if (block->events[lane.event] != event || !schedule_has(among, lane.set))
			continue;
		if (!block->silent[i])
			return false;
		any = true;
	}
	return any;
}

/* When a channel's event has a counter, on a CPU that runs the sets `running`. */
static struct schedule event_schedule(const struct block *block, size_t channel,
				      struct set_mask running)
{
	int event = block_channel_event(block, channel);
	struct schedule schedule = schedule_of_event(block->plan, block->events, event);

	if (is_dead(block, event, (struct schedule){ true, running }))
		return (struct schedule){ 0 };
	if (schedule.always)
		return (struct schedule){ .always = true };
	schedule.sets = sets_common(schedule.sets, running);
	return schedule;
}

/* When the channel counts: for a ratio's channel, only while its other operands do. */
static struct schedule channel_schedule(struct block *block, size_t channel,
					struct set_mask running)
{
	struct schedule own = event_schedule(block, channel, running);
	struct set_mask shared = running;
	int ratio = block->schema->channels.items[channel].ratio;

	if (ratio < 0)
		return own;
	vec_each (source, &block->schema->parsed.items[ratio].sources) {
		if (source->event < 0)
			continue;
		struct schedule other = event_schedule(block, source->channel, running);

		if (other.always)
			continue;
		if (!sets_count(other.sets))
			return (struct schedule){ 0 };
		shared = sets_common(shared, other.sets);
	}
	if (own.always)
		return own;
	if (sets_count(shared))
		own.sets = shared;
	else
		block->apart[channel] = true;
	return own;
}

static uint32_t find_kind(struct block *block, struct set_mask running)
{
	const struct schema *schema = block->schema;

	for (uint32_t i = 0; i < block->kinds.count; i++)
		if (sets_equal(block->kinds.items[i].running, running))
			return i;
	struct cpu_kind kind = { .running = running };

	kind.schedules = mem_new(schema->channels.count, sizeof *kind.schedules);
	for (size_t i = 0; i < schema->channels.count; i++)
		kind.schedules[i] = channel_schedule(block, i, running);
	vec_push(&block->kinds, kind);
	block->rotated |= sets_count(running) > 1;
	return (uint32_t)block->kinds.count - 1;
}

static void prepare_cpu(struct block *block, struct block_cpu *cpu)
{
	unsigned set_count = block->plan->set_count;
	struct set_mask running = { 0 };

	for (unsigned set = 0; set < set_count; set++)
		if (cpu->set_coverages[set] > 0)
			sets_add(&running, set);
	cpu->kind = find_kind(block, running);
	struct cpu_kind *kind = &block->kinds.items[cpu->kind];

	for (unsigned set = 0; set < set_count; set++) {
		if (cpu->set_coverages[set] > WHOLE_SHARE && sets_count(running) == 1)
			cpu->set_coverages[set] = 1;
		kind->set_weights[set] += cpu->set_coverages[set];
	}
	for (size_t i = 0; i < block->schema->channels.count; i++) {
		double share = kind->schedules[i].always;

		for (unsigned set = 0; set < set_count; set++)
			if (sets_have(kind->schedules[i].sets, set))
				share += cpu->set_coverages[set];
		cpu->channel_coverages[i] = fmin(share, 1);
	}
}

static void scale_set_weights(struct cpu_kind *kind, unsigned set_count)
{
	double sum = 0;

	for (unsigned set = 0; set < set_count; set++)
		sum += kind->set_weights[set];
	for (unsigned set = 0; sum > 0 && set < set_count; set++)
		kind->set_weights[set] /= sum;
}

/* For losses of which no CPU is known. An interval's own samples stand in for those that it missed.
 * Where it has none, those of the whole block do. */
static void find_loss_factors(struct block *block, size_t lane)
{
	double covered = 0, orphaned = 0;

	for (size_t i = 0; i < block->count; i++) {
		const struct lane_stats *stats = &block->intervals[i]->lanes[lane];
		double all = (double)stats->taken + (double)stats->lost + (double)stats->throttled;

		if (!block->intervals[i]->losses.count)
			*(stats->taken ? &covered : &orphaned) += all * (double)stats->sav;
	}
	for (size_t i = 0; i < block->count; i++) {
		const struct lane_stats *stats = &block->intervals[i]->lanes[lane];
		double missed = (double)stats->lost + (double)stats->throttled;

		block->loss_factors[i * block->plan->lanes.count + lane] =
			stats->taken && covered > 0
				? (1 + missed / (double)stats->taken) * (1 + orphaned / covered)
				: 1;
	}
}

/* The mean over the CPUs on which the channel counts at all; 0 if there are none. */
static double mean_coverage(const struct block *block, size_t channel)
{
	double sum = 0, count = 0;

	for (unsigned number = 0; number < block->cpu_limit; number++) {
		const struct block_cpu *cpu = block_cpu(block, number);

		if (cpu && cpu->channel_coverages[channel] > 0) {
			sum += cpu->channel_coverages[channel];
			count++;
		}
	}
	return count ? sum / count : 0;
}

/* An event's lanes over the whole block. */
struct event_sums {
	uint64_t taken, lost, throttled;
	double events, sav_ns, lane_ns;
};

static void sum_events(const struct block *block, struct event_sums *by_event)
{
	const struct plan *plan = block->plan;

	for (size_t lane = 0; lane < plan->lanes.count; lane++) {
		int event = block->events[plan->lanes.items[lane].event];

		for (size_t i = 0; event >= 0 && i < block->count; i++) {
			const struct interval *interval = block->intervals[i];
			const struct lane_stats *stats = &interval->lanes[lane];
			double length_ns = (double)(interval->end_ns - interval->start_ns);
			struct event_sums *sums = &by_event[event];

			sums->taken += stats->taken;
			sums->lost += stats->lost;
			sums->throttled += stats->throttled;
			sums->events += (double)stats->taken * (double)stats->sav;
			sums->sav_ns += (double)stats->sav * length_ns;
			sums->lane_ns += length_ns;
		}
	}
}

/* A lane's counts take each sample for its SAV, which a cell with a weight knows better. */
static void sum_weights(const struct block *block, const struct interval *interval,
			struct event_sums *by_event)
{
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		int event = cell->weight ? block->events[block->plan->lanes.items[cell->lane].event]
					 : -1;

		if (event >= 0)
			by_event[event].events +=
				(double)cell->weight -
				cell->samples * (double)interval->lanes[cell->lane].sav;
	}
}

static void add_event_stats(struct event_stats *event, const struct event_sums *sums,
			    double seconds)
{
	if (sums->taken)
		event->sav = (event->sav * (double)event->taken + sums->events) /
			     (double)(event->taken + sums->taken);
	else if (!event->taken)
		event->sav = sums->sav_ns / sums->lane_ns;
	event->taken += sums->taken;
	event->lost += sums->lost;
	event->throttled += sums->throttled;
	event->seconds += seconds;
}

static void note_reference(const struct block *block, struct span_stats *stats)
{
	stats->mixes_references |= stats->has_reference && stats->reference != block->reference;
	stats->has_reference = true;
	stats->timer = block->events[block->plan->timer];
	stats->reference = stats->mixes_references ? stats->timer : block->reference;
}

static void note_doubts(const struct block *block, const struct event_sums *by_event,
			struct span_stats *stats)
{
	for (size_t i = 0; i < block->plan->events.count; i++) {
		const struct event *planned = &block->plan->events.items[i];
		int event = block->events[i];

		if (event < 0)
			continue;
		const struct schema_event *known = &block->schema->events.items[event];

		if (by_event[event].taken)
			stats->events[event].precision |=
				planned->flags & (EVENT_SKIDS | EVENT_PRECISE);
		if (planned->problem)
			stats->events[event].problem = planned->problem;
		vec_each (kind, &block->kinds)
			if (known->why_dead &&
			    is_dead(block, event, (struct schedule){ true, kind->running }))
				stats->events[event].problem = known->why_dead;
	}
}

void block_add_stats(const struct block *block, struct span_stats *stats)
{
	const struct schema *schema = block->schema;
	double seconds = (double)block->length_ns / NS_PER_S;
	AUTO_FREE struct event_sums *by_event = mem_new(schema->events.count, sizeof *by_event);

	stats->rotated |= block->rotated;
	note_reference(block, stats);
	sum_events(block, by_event);
	note_doubts(block, by_event, stats);
	for (size_t i = 0; i < block->count; i++)
		sum_weights(block, block->intervals[i], by_event);
	for (size_t i = 0; i < schema->events.count; i++)
		if (by_event[i].lane_ns > 0)
			add_event_stats(&stats->events[i], &by_event[i], seconds);
	for (size_t i = 0; i < schema->channels.count; i++) {
		struct channel_stats *channel = &stats->channels[i];
		const struct event_sums *sums = &by_event[block_channel_event(block, i)];
		double share = mean_coverage(block, i);

		channel->apart |= block->apart[i];
		for (size_t at = 0; at < block->count; at++)
			channel->accounted |= block->intervals[at]->accounts.count > 0;
		if (share == 0 || sums->lane_ns == 0)
			continue;
		channel->seconds += seconds;
		channel->stack_seconds +=
			block->plan->stacks ||
					(schema->has_waits && i != schema->waits.wall &&
					 block_channel_event(block, i) == (int)schema->waits.wait)
				? seconds
				: 0;
		channel->watched_seconds += seconds * share;
		channel->sav_seconds += seconds * sums->sav_ns / sums->lane_ns;
		channel->taken += sums->taken;
		channel->missed += sums->lost + sums->throttled;
	}
}

void block_prepare(struct block *block)
{
	const struct plan *plan = block->plan;

	block->reference = block->events[PLAN_REFERENCE];
	if (is_dead(block, block->reference,
		    schedule_of_event(plan, block->events, block->reference)))
		block->reference = block->events[plan->timer];
	block->apart = mem_new(block->schema->channels.count, sizeof *block->apart);
	find_set_coverages(block);
	for (unsigned number = 0; number < block->cpu_limit; number++)
		if (block_cpu(block, number))
			prepare_cpu(block, &block->cpus[number]);
	vec_each (kind, &block->kinds)
		scale_set_weights(kind, plan->set_count);
	block->loss_factors = mem_new(block->count * plan->lanes.count, sizeof(double));
	for (size_t lane = 0; lane < plan->lanes.count; lane++)
		find_loss_factors(block, lane);
}
