#include "weights.h"

#include <string.h>

#include "samptop/base/keyset.h"

/* A function with fewer samples takes its thread's correction. */
enum { MIN_OWN_SAMPLES = 4 };
/* A thread's own clock rate is trusted by half with this many timer samples. */
#define HALF_TRUST_TICKS 16.0

/* A thread on one kind of core, or a function in such a thread. */
struct stratum {
	/* A thread's id and kind of core, or a function's thread and its own identity. */
	uint32_t key[2];
	/* Its last member plus one, and the first of its corrections. */
	uint32_t members, corrections;
	uint64_t samples;
};

/* A cell's place in the strata. The links are members' numbers plus one. */
struct member {
	uint32_t function;
	uint32_t next_in_thread, next_in_function;
};

/* What a lane's samples count for on one kind of core. */
struct route {
	VEC(uint32_t) channels;
	uint64_t *presence;
};

struct weights {
	const struct block *block;
	/* [kind][lane] */
	struct route *routes;
	struct portion *portions;
	/* A run of one per channel for each stratum that has its own. The first run is neutral. */
	VEC(struct correction) corrections;
	struct keyset threads, functions;
	/* One per cell, through all intervals; NULL if nothing needs correcting. */
	struct member *members;
	size_t first_members[BLOCK_MAX_INTERVALS + 1];
	struct evidence evidence;
};

static void find_route(const struct block *block, const struct core_kind *kind, struct lane lane,
		       struct route *route)
{
	const struct schema *schema = block->schema;

	route->presence = mem_new(presence_words(schema), sizeof *route->presence);
	for (uint32_t channel = 0; channel < schema->channels.count; channel++) {
		struct schedule schedule = kind->schedules[channel];
		uint64_t bits = 0;

		if (schedule.always || sets_count(schedule.sets))
			bits |= PRESENCE_COLLECTED;
		if (schedule.always || schedule_has(schedule, lane.set) ||
		    (bits && sets_count(schedule.sets) == sets_count(kind->running)))
			bits |= PRESENCE_WATCHED;
		route->presence[channel / 32] |= bits << channel % 32 * 2;
		if (schema->channels.items[channel].event == block->binding.events[lane.event] &&
		    schedule_has(schedule, lane.set))
			vec_push(&route->channels, channel);
	}
}

/* A cell's events, scaled up for losses and by the time that its lane ran on its CPU. */
static double scale_by_time(const struct block *block, size_t interval, const struct cell *cell)
{
	unsigned set = block->binding.plan->lanes.items[cell->lane].set;
	double share = set == SET_ALWAYS ? 1 : block->cpus[cell->cpu].set_shares[set];
	double sav = (double)block->intervals[interval]->lanes[cell->lane].sav;

	return share > 0 ? cell->samples * sav * block_loss_factor(block, interval, cell->lane) /
				   share
			 : 0;
}

/* The same for the same function in all of the block's intervals. Two functions that get the same
 * number only share a correction. */
static uint32_t function_identity(const struct block *block, const struct names *names,
				  const struct cell *cell)
{
	uint32_t id = names_location(names, cell_charged_location(cell))->function;

	if (block->intervals[0]->names == block->intervals[block->count - 1]->names)
		return id;
	const struct function *function = names_function(names, id);
	const char *name = names_string(names, function->name);
	const char *module = names_string(names, names_module(names, function->module)->name);

	return hash_bytes(name, strlen(name)) + 31 * hash_bytes(module, strlen(module));
}

/* Returns the stratum's number, and in `next` its member before this one. */
static uint32_t join(struct keyset *strata, const uint32_t key[2], size_t member, uint32_t samples,
		     uint32_t *next)
{
	uint32_t number = keyset_add(strata, key, NULL);
	struct stratum *stratum = keyset_item(strata, number);

	*next = stratum->members;
	stratum->members = (uint32_t)member + 1;
	stratum->samples += samples;
	return number;
}

static void find_strata(struct weights *weights, size_t index)
{
	const struct block *block = weights->block;
	const struct interval *interval = block->intervals[index];

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		const struct block_cpu *cpu = block_cpu(block, cell->cpu);
		size_t number = weights->first_members[index] + i;
		struct member *member = &weights->members[number];

		if (!cpu)
			continue;
		uint32_t key[2] = { names_task(interval->names, cell->task)->tid, cpu->kind };

		key[0] = join(&weights->threads, key, number, cell->samples,
			      &member->next_in_thread);
		key[1] = block->rotated ? function_identity(block, interval->names, cell) : 0;
		member->function = join(&weights->functions, key, number, cell->samples,
					&member->next_in_function);
	}
}

static const struct evidence *gather(struct weights *weights, const struct stratum *thread,
				     const struct stratum *stratum)
{
	const struct block *block = weights->block;
	struct evidence *evidence = &weights->evidence;
	size_t lane_count = block->binding.plan->lanes.count, interval = block->count - 1;

	evidence->kind = &block->kinds.items[thread->key[1]];
	memset(evidence->samples, 0, lane_count * sizeof(double));
	memset(evidence->events, 0, lane_count * block->count * sizeof(double));
	for (uint32_t link = stratum->members; link;) {
		const struct member *member = &weights->members[link - 1];

		while (link <= weights->first_members[interval])
			interval--;
		const struct cell *cell =
			&block->intervals[interval]
				 ->cells[link - 1 - weights->first_members[interval]];

		evidence->samples[cell->lane] += cell->samples;
		evidence->events[cell->lane * block->count + interval] +=
			scale_by_time(block, interval, cell);
		link = stratum == thread ? member->next_in_thread : member->next_in_function;
	}
	return evidence;
}

/* Adds a run of corrections, a copy of the one at `from`, and returns where it begins. */
static uint32_t copy_corrections(struct weights *weights, size_t from)
{
	size_t count = weights->block->schema->channels.count, at = weights->corrections.count;

	vec_reserve(&weights->corrections, at + count);
	memcpy(&weights->corrections.items[at], &weights->corrections.items[from],
	       count * sizeof(struct correction));
	weights->corrections.count += count;
	return (uint32_t)at;
}

static void correct_stratum(struct weights *weights, struct stratum *stratum,
			    const struct evidence *evidence, size_t fallback)
{
	stratum->corrections = copy_corrections(weights, fallback);
	correct(weights->block, evidence, &weights->corrections.items[fallback],
		&weights->corrections.items[stratum->corrections]);
}

static struct clock_rate read_clock(const struct block *block, const struct evidence *evidence)
{
	const struct plan *plan = block->binding.plan;
	struct clock_rate seen = { 0 };

	for (size_t index = 0; index < plan->lanes.count; index++) {
		struct lane lane = plan->lanes.items[index];
		double weight = lane.set == SET_ALWAYS ? 1 : evidence->kind->set_weights[lane.set];

		for (size_t i = 0; evidence->samples[index] && i < block->count; i++) {
			double events = weight * evidence->events[index * block->count + i];

			seen.timer_ns += lane.event == plan->timer ? events : 0;
			seen.cycles += lane.event == PLAN_REFERENCE ? events : 0;
		}
	}
	return seen;
}

static double timer_sav(const struct block *block)
{
	const struct plan *plan = block->binding.plan;

	for (size_t lane = 0; lane < plan->lanes.count; lane++)
		if (plan->lanes.items[lane].event == plan->timer)
			return (double)block->intervals[0]->lanes[lane].sav;
	return 0;
}

/* Cores differ in speed, so a thread's cycles are converted at its own rate, as far as it has the
 * timer samples to tell. `seen` is by thread. */
static void convert_cycles(struct weights *weights, const struct clock_rate *seen,
			   const struct clock_rate *all)
{
	const struct schema *schema = weights->block->schema;
	double usual = all->cycles > 0 ? all->timer_ns / all->cycles : 0;
	double prior_ns = HALF_TRUST_TICKS * timer_sav(weights->block);

	for (uint32_t i = 0; i < weights->threads.count; i++) {
		const struct stratum *thread = keyset_item(&weights->threads, i);
		double cycles = usual > 0 ? seen[i].cycles + prior_ns / usual : 0;

		weights->corrections.items[thread->corrections + schema->time_channel].factor =
			cycles > 0 ? (float)((seen[i].timer_ns + prior_ns) / cycles) : 0;
	}
}

static void correct_strata(struct weights *weights, struct clock_rate *rate)
{
	const struct block *block = weights->block;
	AUTO_FREE struct clock_rate *seen = mem_new(weights->threads.count, sizeof *seen);

	for (uint32_t i = 0; i < weights->threads.count; i++) {
		struct stratum *thread = keyset_item(&weights->threads, i);
		const struct evidence *evidence = gather(weights, thread, thread);

		correct_stratum(weights, thread, evidence, 0);
		seen[i] = read_clock(block, evidence);
		rate->timer_ns += seen[i].timer_ns;
		rate->cycles += seen[i].cycles;
	}
	if (block->schema->time_channel != REFERENCE)
		convert_cycles(weights, seen, rate);
	for (uint32_t i = 0; i < weights->functions.count; i++) {
		struct stratum *function = keyset_item(&weights->functions, i);
		const struct stratum *thread = keyset_item(&weights->threads, function->key[0]);

		function->corrections = thread->corrections;
		if (function->samples >= MIN_OWN_SAMPLES && function->samples < thread->samples)
			correct_stratum(weights, function, gather(weights, thread, function),
					thread->corrections);
	}
}

static void find_corrections(struct weights *weights, struct clock_rate *rate)
{
	const struct block *block = weights->block;
	size_t lane_count = block->binding.plan->lanes.count;

	for (size_t i = 0; i < block->count; i++)
		weights->first_members[i + 1] =
			weights->first_members[i] + block->intervals[i]->cell_count;
	weights->members = mem_new(weights->first_members[block->count], sizeof(struct member));
	weights->evidence.samples = mem_new(lane_count, sizeof(double));
	weights->evidence.events = mem_new(lane_count * block->count, sizeof(double));
	for (size_t i = 0; i < block->count; i++)
		find_strata(weights, i);
	correct_strata(weights, rate);
}

struct weights *weights_new(const struct block *block, struct clock_rate *rate)
{
	const struct schema *schema = block->schema;
	const struct plan *plan = block->binding.plan;
	struct weights *weights = mem_new(1, sizeof *weights);

	weights->block = block;
	weights->portions = mem_new(schema->channels.count, sizeof *weights->portions);
	struct route *route = mem_new(block->kinds.count * plan->lanes.count, sizeof *route);

	weights->routes = route;
	vec_each (kind, &block->kinds)
		vec_each (lane, &plan->lanes)
			find_route(block, kind, *lane, route++);
	for (size_t i = 0; i < schema->channels.count; i++)
		vec_push(&weights->corrections, (struct correction){ .factor = 1 });
	keyset_init(&weights->threads, sizeof(uint32_t[2]), sizeof(struct stratum));
	keyset_init(&weights->functions, sizeof(uint32_t[2]), sizeof(struct stratum));
	if (block->rotated || schema->time_channel != REFERENCE)
		find_corrections(weights, rate);
	return weights;
}

void weights_free(struct weights *weights)
{
	const struct block *block = weights->block;

	for (size_t i = 0; i < block->kinds.count * block->binding.plan->lanes.count; i++) {
		vec_deinit(&weights->routes[i].channels);
		free(weights->routes[i].presence);
	}
	free(weights->routes);
	free(weights->portions);
	vec_deinit(&weights->corrections);
	keyset_deinit(&weights->threads);
	keyset_deinit(&weights->functions);
	free(weights->members);
	free(weights->evidence.samples);
	free(weights->evidence.events);
	free(weights);
}

static const struct correction *corrections_of(const struct weights *weights, size_t interval,
					       size_t cell)
{
	if (!weights->members)
		return weights->corrections.items;
	const struct member *member = &weights->members[weights->first_members[interval] + cell];
	const struct stratum *function = keyset_item(&weights->functions, member->function);

	return &weights->corrections.items[function->corrections];
}

bool weights_weigh(struct weights *weights, size_t interval, size_t index, struct weighed_cell *out)
{
	const struct block *block = weights->block;
	const struct schema *schema = block->schema;
	const struct cell *cell = &block->intervals[interval]->cells[index];
	const struct block_cpu *cpu = block_cpu(block, cell->cpu);

	if (!cpu)
		return false;
	const struct route *route =
		&weights->routes[cpu->kind * block->binding.plan->lanes.count + cell->lane];
	const struct correction *corrections = corrections_of(weights, interval, index);
	double sav = (double)block->intervals[interval]->lanes[cell->lane].sav;
	double loss = block_loss_factor(block, interval, cell->lane);

	for (size_t i = 0; i < route->channels.count; i++) {
		uint32_t channel = route->channels.items[i];
		struct correction correction = corrections[channel];
		double unit = 1;

		if (schema->channels.items[channel].timed) {
			unit = corrections[schema->time_channel].factor;
			if (channel == schema->time_channel)
				correction.factor = 1;
		}
		double weight = sav * loss * correction.factor / cpu->channel_shares[channel];
		double estimate = cell->samples * weight * unit;
		struct tally tally = {
			.samples = cell->samples,
			.events = cell->samples * sav * unit,
			.estimate = estimate,
			.counting = estimate * unit *
				    ((weight > 1 ? weight - 1 : 0) + correction.counting),
			.scaling = estimate * unit * correction.scaling,
			.guessed = estimate - estimate / loss,
		};

		weights->portions[i] = (struct portion){ channel, tally };
	}
	*out = (struct weighed_cell){ weights->portions, route->channels.count, route->presence };
	return out->portion_count > 0;
}
