#include "block.h"

#include <math.h>

#include "samptop/base/clock.h"

/* A set that has a CPU to itself and ran for this share of the time ran for all of it: the rest
 * is the skew between reading the clock and reading the counter. */
#define WHOLE_SHARE 0.98

bool block_fits(const struct block *block, const struct interval *interval)
{
	return !block->count ||
	       (block->count < BLOCK_MAX_INTERVALS && block->binding.plan == interval->plan);
}

void block_add(struct block *block, struct interval *interval)
{
	if (!block->count)
		binding_init(&block->binding, block->schema, interval->plan);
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
	binding_deinit(&block->binding);
	free(block->cpus);
	free(block->shares);
	free(block->loss_factors);
	*block = (struct block){ .schema = block->schema };
}

static void find_set_shares(struct block *block)
{
	unsigned set_count = block->binding.plan->set_count;
	size_t stride = set_count + block->schema->channels.count;
	AUTO_FREE double *watched_ns = mem_new(block->cpu_limit, sizeof *watched_ns);

	block->cpus = mem_new(block->cpu_limit, sizeof *block->cpus);
	block->shares = mem_new(block->cpu_limit * stride, sizeof *block->shares);
	for (size_t i = 0; i < block->count; i++) {
		const struct interval *interval = block->intervals[i];

		for (unsigned index = 0; index < interval->cpu_count; index++) {
			unsigned number = interval->cpus[index];
			struct block_cpu *cpu = &block->cpus[number];

			cpu->set_shares = &block->shares[number * stride];
			cpu->channel_shares = cpu->set_shares + set_count;
			watched_ns[number] += (double)(interval->end_ns - interval->start_ns);
			for (unsigned set = 0; set < set_count; set++)
				cpu->set_shares[set] +=
					(double)*interval_running(interval, index, set);
		}
	}
	for (unsigned number = 0; number < block->cpu_limit; number++)
		for (unsigned set = 0; block_cpu(block, number) && set < set_count; set++)
			block->cpus[number].set_shares[set] /= fmax(watched_ns[number], 1);
}

static uint32_t find_kind(struct block *block, struct sets running)
{
	struct schema *schema = block->schema;

	for (uint32_t i = 0; i < block->kinds.count; i++)
		if (sets_equal(block->kinds.items[i].running, running))
			return i;
	struct core_kind kind = { .running = running };

	kind.schedules = mem_new(schema->channels.count, sizeof *kind.schedules);
	for (size_t i = 0; i < schema->channels.count; i++) {
		struct channel *channel = &schema->channels.items[i];

		kind.schedules[i] = binding_schedule(&block->binding, schema, channel, running,
						     &channel->apart);
	}
	vec_push(&block->kinds, kind);
	block->rotated |= sets_count(running) > 1;
	return (uint32_t)block->kinds.count - 1;
}

static void prepare_cpu(struct block *block, struct block_cpu *cpu)
{
	unsigned set_count = block->binding.plan->set_count;
	struct sets running = { 0 };

	for (unsigned set = 0; set < set_count; set++)
		if (cpu->set_shares[set] > 0)
			sets_add(&running, set);
	cpu->kind = find_kind(block, running);
	struct core_kind *kind = &block->kinds.items[cpu->kind];

	for (unsigned set = 0; set < set_count; set++) {
		if (cpu->set_shares[set] > WHOLE_SHARE && sets_count(running) == 1)
			cpu->set_shares[set] = 1;
		kind->set_weights[set] += cpu->set_shares[set];
	}
	for (size_t i = 0; i < block->schema->channels.count; i++) {
		double share = kind->schedules[i].always;

		for (unsigned set = 0; set < set_count; set++)
			if (sets_have(kind->schedules[i].sets, set))
				share += cpu->set_shares[set];
		cpu->channel_shares[i] = fmin(share, 1);
	}
}

static void scale_set_weights(struct core_kind *kind, unsigned set_count)
{
	double sum = 0;

	for (unsigned set = 0; set < set_count; set++)
		sum += kind->set_weights[set];
	for (unsigned set = 0; sum > 0 && set < set_count; set++)
		kind->set_weights[set] /= sum;
}

/* An interval's own samples stand in for those that it missed. Where it has none, those of the
 * whole block do. */
static void find_loss_factors(struct block *block, size_t lane)
{
	double covered = 0, orphaned = 0;

	for (size_t i = 0; i < block->count; i++) {
		const struct lane_stats *stats = &block->intervals[i]->lanes[lane];
		double all = (double)stats->taken + (double)stats->lost + (double)stats->throttled;

		*(stats->taken ? &covered : &orphaned) += all * (double)stats->sav;
	}
	for (size_t i = 0; i < block->count; i++) {
		const struct lane_stats *stats = &block->intervals[i]->lanes[lane];
		double missed = (double)stats->lost + (double)stats->throttled;

		block->loss_factors[i * block->binding.plan->lanes.count + lane] =
			stats->taken && covered > 0
				? (1 + missed / (double)stats->taken) * (1 + orphaned / covered)
				: 1;
	}
}

/* The mean over the CPUs on which the channel counts at all; 0 if there are none. */
static double mean_share(const struct block *block, size_t channel)
{
	double sum = 0, count = 0;

	for (unsigned number = 0; number < block->cpu_limit; number++) {
		const struct block_cpu *cpu = block_cpu(block, number);

		if (cpu && cpu->channel_shares[channel] > 0) {
			sum += cpu->channel_shares[channel];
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
	const struct plan *plan = block->binding.plan;

	for (size_t lane = 0; lane < plan->lanes.count; lane++) {
		int event = block->binding.events[plan->lanes.items[lane].event];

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

static void note_event(struct report_event *event, const struct event_sums *sums, double seconds)
{
	if (sums->taken)
		event->sav = (event->sav * (double)event->samples + sums->events) /
			     (double)(event->samples + sums->taken);
	else if (!event->samples)
		event->sav = sums->sav_ns / sums->lane_ns;
	event->samples += sums->taken;
	event->lost += sums->lost;
	event->throttled += sums->throttled;
	event->seconds += seconds;
}

static void note_time(const struct block *block)
{
	struct schema *schema = block->schema;
	double seconds = (double)block->length_ns / NS_PER_S;
	AUTO_FREE struct event_sums *by_event = mem_new(schema->events.count, sizeof *by_event);

	sum_events(block, by_event);
	for (size_t i = 0; i < schema->events.count; i++)
		if (by_event[i].lane_ns > 0)
			note_event(&schema->events.items[i], &by_event[i], seconds);
	for (size_t i = 0; i < schema->channels.count; i++) {
		struct channel *channel = &schema->channels.items[i];
		const struct event_sums *sums = &by_event[channel->event];
		double share = mean_share(block, i);

		if (share == 0 || sums->lane_ns == 0)
			continue;
		channel->seconds += seconds;
		channel->stack_seconds += block->binding.plan->stacks ? seconds : 0;
		channel->watched_seconds += seconds * share;
		channel->sav_seconds += seconds * sums->sav_ns / sums->lane_ns;
		channel->taken += sums->taken;
		channel->missed += sums->lost + sums->throttled;
		if (i < schema->events.count)
			schema->events.items[i].collected = true;
	}
}

void block_prepare(struct block *block)
{
	const struct plan *plan = block->binding.plan;

	find_set_shares(block);
	for (unsigned number = 0; number < block->cpu_limit; number++)
		if (block_cpu(block, number))
			prepare_cpu(block, &block->cpus[number]);
	vec_each (kind, &block->kinds)
		scale_set_weights(kind, plan->set_count);
	block->loss_factors = mem_new(block->count * plan->lanes.count, sizeof(double));
	for (size_t lane = 0; lane < plan->lanes.count; lane++)
		find_loss_factors(block, lane);
	note_time(block);
}
