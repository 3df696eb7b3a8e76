#include "weights.h"

#include <string.h>

#include "samptop/base/keyset.h"

/* A function with fewer samples takes its thread's correction. */
enum { MIN_OWN_SAMPLES = 4 };
/* A thread's own clock rate is trusted by half with this many timer samples. */
#define HALF_TRUST_TICKS 16.0
#define NEUTRAL ((struct correction){ .factor = 1 })

/* A thread on one kind of core. */
struct thread {
	uint32_t tid, kind;
	/* Its members are those from `first` up to `end`. */
	uint32_t first, end;
};

/* A function in such a thread. */
struct function_in_thread {
	uint32_t identity;
	/* Its last member plus one. */
	uint32_t members;
	uint64_t samples;
};

/* What the estimator needs of a cell. A thread's members lie together, and so read fast. */
struct member {
	uint32_t corrections, function, samples;
	/* The one before it in the same function, plus one. */
	uint32_t next;
	uint16_t lane, interval;
	double events;
};

struct placed_cell {
	/* Its thread's number, and the first of its corrections. */
	uint32_t thread, corrections;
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
	/* One per cell, through all intervals; NULL if nothing needs correcting. */
	struct placed_cell *cells;
	/* For each cell in turn, one per channel of its route. */
	struct correction *corrections;
	/* By thread: nanoseconds per cycle. */
	float *units;
	size_t first_cells[BLOCK_MAX_INTERVALS + 1];

	/* Only while the corrections are being found. */
	struct keyset threads;
	struct member *members;
	/* Each is one per channel. */
	struct correction *neutral, *of_thread, *of_function;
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

static struct thread *get_thread(const struct weights *weights, uint32_t number)
{
	return keyset_item(&weights->threads, number);
}

static const struct route *route_of(const struct weights *weights, uint32_t kind, unsigned lane)
{
	return &weights->routes[kind * weights->block->binding.plan->lanes.count + lane];
}

/* Counts each thread's members in its `end`, and adds the corrections needed to `count`. */
static void place_cells(struct weights *weights, size_t index, uint32_t *count)
{
	const struct interval *interval = weights->block->intervals[index];
	struct placed_cell *placed = &weights->cells[weights->first_cells[index]];
	AUTO_FREE uint32_t *tids = mem_resize(NULL, interval->cell_count, sizeof *tids);

	/* A pass of its own, in which one cell's cache misses overlap with the next one's. */
	for (size_t i = 0; i < interval->cell_count; i++)
		tids[i] = names_task(interval->names, interval->cells[i].task)->tid;
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		const struct block_cpu *cpu = block_cpu(weights->block, cell->cpu);

		if (!cpu)
			continue;
		uint32_t thread =
			keyset_add(&weights->threads, (uint32_t[]){ tids[i], cpu->kind }, NULL);

		get_thread(weights, thread)->end++;
		placed[i] = (struct placed_cell){ thread, *count };
		*count += (uint32_t)route_of(weights, cpu->kind, cell->lane)->channels.count;
	}
}

static void place_members(struct weights *weights, size_t index)
{
	const struct block *block = weights->block;
	const struct interval *interval = block->intervals[index];
	const struct placed_cell *placed = &weights->cells[weights->first_cells[index]];
	AUTO_FREE uint32_t *functions = mem_new(interval->cell_count, sizeof *functions);

	for (size_t i = 0; block->rotated && i < interval->cell_count; i++)
		functions[i] = function_identity(block, interval->names, &interval->cells[i]);
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];

		if (!block_cpu(block, cell->cpu))
			continue;
		weights->members[get_thread(weights, placed[i].thread)->end++] = (struct member){
			.corrections = placed[i].corrections,
			.function = functions[i],
			.samples = cell->samples,
			.lane = cell->lane,
			.interval = (uint16_t)index,
			.events = scale_by_time(block, index, cell),
		};
	}
}

static void sort_by_thread(struct weights *weights)
{
	uint32_t member_count = 0, correction_count = 0;

	for (size_t i = 0; i < weights->block->count; i++)
		place_cells(weights, i, &correction_count);
	for (uint32_t i = 0; i < weights->threads.count; i++) {
		struct thread *thread = get_thread(weights, i);

		thread->first = member_count;
		member_count += thread->end;
		thread->end = thread->first;
	}
	weights->corrections = mem_resize(NULL, correction_count, sizeof *weights->corrections);
	weights->members = mem_resize(NULL, member_count, sizeof *weights->members);
	for (size_t i = 0; i < weights->block->count; i++)
		place_members(weights, i);
}

static void add_evidence(struct weights *weights, const struct member *member)
{
	evidence_add(&weights->evidence, member->lane, member->interval, member->samples,
		     member->events);
}

/* Keeps those of the corrections that the member's cell will need. */
static void keep_corrections(struct weights *weights, const struct thread *thread,
			     const struct member *member, const struct correction *by_channel)
{
	struct correction *kept = &weights->corrections[member->corrections];

	vec_each (channel, &route_of(weights, thread->kind, member->lane)->channels)
		*kept++ = by_channel[*channel];
}

static struct clock_rate read_clock(const struct block *block, const struct evidence *evidence)
{
	const struct plan *plan = block->binding.plan;
	struct clock_rate rate = { 0 };

	vec_each (seen, &evidence->lanes) {
		struct lane lane = plan->lanes.items[seen->lane];
		double weight = lane.set == SET_ALWAYS ? 1 : evidence->kind->set_weights[lane.set];

		rate.timer_ns += lane.event == plan->timer ? weight * seen->total : 0;
		rate.cycles += lane.event == PLAN_REFERENCE ? weight * seen->total : 0;
	}
	return rate;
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
	double usual = all->cycles > 0 ? all->timer_ns / all->cycles : 0;
	double prior_ns = HALF_TRUST_TICKS * timer_sav(weights->block);

	weights->units = mem_new(weights->threads.count, sizeof *weights->units);
	for (uint32_t i = 0; i < weights->threads.count; i++) {
		double cycles = usual > 0 ? seen[i].cycles + prior_ns / usual : 0;

		weights->units[i] =
			cycles > 0 ? (float)((seen[i].timer_ns + prior_ns) / cycles) : 0;
	}
}

static void correct_function(struct weights *weights, const struct thread *thread,
			     const struct function_in_thread *function)
{
	const struct member *members = weights->members;

	evidence_start(&weights->evidence, &weights->block->kinds.items[thread->kind]);
	for (uint32_t link = function->members; link; link = members[link - 1].next)
		add_evidence(weights, &members[link - 1]);
	correct(weights->block, &weights->evidence, weights->of_thread, weights->of_function);
	for (uint32_t link = function->members; link; link = members[link - 1].next)
		keep_corrections(weights, thread, &members[link - 1], weights->of_function);
}

static void correct_functions(struct weights *weights, const struct thread *thread)
{
	struct keyset functions;
	uint64_t samples = 0;

	for (uint32_t at = thread->first; at < thread->end; at++)
		samples += weights->members[at].samples;
	if (samples <= MIN_OWN_SAMPLES)
		return;
	keyset_init(&functions, sizeof(uint32_t), sizeof(struct function_in_thread));
	for (uint32_t at = thread->first; at < thread->end; at++) {
		struct member *member = &weights->members[at];
		uint32_t number = keyset_add(&functions, &member->function, NULL);
		struct function_in_thread *function = keyset_item(&functions, number);

		member->next = function->members;
		function->members = at + 1;
		function->samples += member->samples;
	}
	for (uint32_t i = 0; i < functions.count; i++) {
		const struct function_in_thread *function = keyset_item(&functions, i);

		if (function->samples >= MIN_OWN_SAMPLES && function->samples < samples)
			correct_function(weights, thread, function);
	}
	keyset_deinit(&functions);
}

/* Returns what the thread saw of the clock. */
static struct clock_rate correct_thread(struct weights *weights, const struct thread *thread)
{
	const struct block *block = weights->block;

	evidence_start(&weights->evidence, &block->kinds.items[thread->kind]);
	for (uint32_t at = thread->first; at < thread->end; at++)
		add_evidence(weights, &weights->members[at]);
	struct clock_rate seen = read_clock(block, &weights->evidence);

	correct(block, &weights->evidence, weights->neutral, weights->of_thread);
	for (uint32_t at = thread->first; at < thread->end; at++)
		keep_corrections(weights, thread, &weights->members[at], weights->of_thread);
	if (block->rotated)
		correct_functions(weights, thread);
	return seen;
}

static void correct_threads(struct weights *weights, struct clock_rate *rate)
{
	const struct schema *schema = weights->block->schema;
	size_t count = schema->channels.count;
	AUTO_FREE struct clock_rate *seen = mem_new(weights->threads.count, sizeof *seen);
	AUTO_FREE struct correction *room = mem_new(3 * count, sizeof *room);

	weights->neutral = room;
	weights->of_thread = room + count;
	weights->of_function = room + 2 * count;
	for (size_t i = 0; i < count; i++)
		weights->neutral[i] = NEUTRAL;
	for (uint32_t i = 0; i < weights->threads.count; i++) {
		seen[i] = correct_thread(weights, get_thread(weights, i));
		rate->timer_ns += seen[i].timer_ns;
		rate->cycles += seen[i].cycles;
	}
	if (schema->time_channel != REFERENCE)
		convert_cycles(weights, seen, rate);
}

static void find_corrections(struct weights *weights, struct clock_rate *rate)
{
	const struct block *block = weights->block;

	for (size_t i = 0; i < block->count; i++)
		weights->first_cells[i + 1] =
			weights->first_cells[i] + block->intervals[i]->cell_count;
	weights->cells = mem_new(weights->first_cells[block->count], sizeof *weights->cells);
	keyset_init(&weights->threads, sizeof(uint32_t[2]), sizeof(struct thread));
	evidence_init(&weights->evidence, block);
	sort_by_thread(weights);
	correct_threads(weights, rate);
	evidence_deinit(&weights->evidence);
	keyset_deinit(&weights->threads);
	free(weights->members);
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
	free(weights->cells);
	free(weights->corrections);
	free(weights->units);
	free(weights);
}

bool weights_weigh(struct weights *weights, size_t interval, size_t index, struct weighed_cell *out)
{
	const struct block *block = weights->block;
	const struct schema *schema = block->schema;
	const struct cell *cell = &block->intervals[interval]->cells[index];
	const struct block_cpu *cpu = block_cpu(block, cell->cpu);

	if (!cpu)
		return false;
	const struct route *route = route_of(weights, cpu->kind, cell->lane);
	const struct placed_cell *placed =
		weights->cells ? &weights->cells[weights->first_cells[interval] + index] : NULL;
	double sav = (double)block->intervals[interval]->lanes[cell->lane].sav;
	double loss = block_loss_factor(block, interval, cell->lane);

	for (size_t i = 0; i < route->channels.count; i++) {
		uint32_t channel = route->channels.items[i];
		struct correction correction =
			placed ? weights->corrections[placed->corrections + i] : NEUTRAL;
		double unit = placed && schema->channels.items[channel].timed
				      ? weights->units[placed->thread]
				      : 1;
		double weight = sav * loss * correction.factor / cpu->channel_shares[channel];
		double estimate = cell->samples * weight * unit;
		struct tally tally = {
			.samples = cell->samples,
			.events = cell->samples * sav * unit,
			.estimate = estimate,
			.counting = estimate * unit *
				    ((weight > 1 ? weight - 1 : 0) + correction.counting),
			.scaling = estimate * unit * correction.scaling,
			.guessed = loss > 1 ? estimate - estimate / loss : 0,
		};

		weights->portions[i] = (struct portion){ channel, tally };
	}
	*out = (struct weighed_cell){ weights->portions, route->channels.count, route->presence };
	return out->portion_count > 0;
}
