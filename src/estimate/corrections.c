#include "corrections.h"

#include "samptop/base/keyset.h"

/* A function with fewer samples takes its thread's correction. */
enum { MIN_OWN_SAMPLES = 4 };
enum { FEW_FUNCTIONS = 64 };
/* A thread's own clock rate is trusted by half with this many timer samples. */
#define HALF_TRUST_TICKS 16.0
#define MEMBER_NONE UINT32_MAX

struct cell_place {
	/* Its thread's number, and the index of its first correction. */
	uint32_t thread, first;
};

struct corrections {
	/* One per cell, through all intervals. */
	struct cell_place *places;
	size_t first_places[BLOCK_MAX_INTERVALS + 1];
	/* For each cell in turn, one per channel of its lane. */
	struct correction *items;
	/* By thread. */
	float *ns_per_cycle;
};

/* A thread on one kind of core. */
struct block_thread {
	uint32_t tid, kind;
	/* Its members are those from `first` up to `end`. */
	uint32_t first, end;
};

struct function_in_thread {
	uint32_t identity;
	uint32_t last_member;
	uint64_t samples;
};

/* What is needed of a cell, among those of its thread. */
struct thread_member {
	uint32_t first_correction, function, samples;
	/* The one before it in the same function, or MEMBER_NONE. */
	uint32_t previous;
	uint16_t lane, interval;
	bool in_user_mode;
	double sav, events;
};

/* What it takes to find the corrections. */
struct corrector {
	struct corrections *out;
	const struct block *block;
	const struct lane_channels *lanes;
	const atomic_bool *cancelled;
	struct keyset threads;
	struct thread_member *members;
	/* Of the current thread. */
	struct keyset functions;
	/* Each is one per channel. */
	struct correction *neutral, *of_thread, *of_function;
	struct evidence evidence;
};

/* A cell's events, scaled up for losses and by the time that its lane ran on its CPU. */
static double scale_by_time(const struct block *block, size_t interval, const struct cell *cell)
{
	unsigned set = block->plan->lanes.items[cell->lane].set;
	double share = set == SET_ALWAYS ? 1 : block->cpus[cell->cpu].set_coverages[set];
	double events = (double)cell_events(block->intervals[interval], cell);

	return share > 0 ? events * block_loss_factor(block, interval, cell) / share : 0;
}

/* The same for the same function in all of the block's intervals. Two functions that get the same
 * number only share a correction. */
static uint32_t function_identity(const struct names *names, uint32_t id)
{
	const struct function *function = names_function(names, id);
	uint32_t module = names_module(names, function->module)->name;

	return (uint32_t)(names_hashed_string(names, function->name)->hash +
			  31 * names_hashed_string(names, module)->hash);
}

/* By cell. The caller frees it. */
static uint32_t *identify_functions(const struct block *block, const struct interval *interval)
{
	uint32_t *functions = mem_new(interval->cell_count, sizeof *functions);

	if (!block->rotated)
		return functions;
	/* A kernel sample's time is charged to the user function that entered the kernel. */
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		uint32_t location = cell->caller ? cell->caller : cell->location;

		functions[i] = names_location(interval->names, location)->function;
	}
	if (block->intervals[0]->names != block->intervals[block->count - 1]->names)
		for (size_t i = 0; i < interval->cell_count; i++)
			functions[i] = function_identity(interval->names, functions[i]);
	return functions;
}

static struct block_thread *get_thread(const struct corrector *corrector, uint32_t number)
{
	return keyset_item(&corrector->threads, number);
}

/* Counts each thread's members in its `end`, and adds the corrections needed to `count`. */
static void place_cells(struct corrector *corrector, size_t index, uint32_t *count)
{
	const struct block *block = corrector->block;
	const struct interval *interval = block->intervals[index];
	struct cell_place *places = &corrector->out->places[corrector->out->first_places[index]];

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		const struct block_cpu *cpu = block_cpu(block, cell->cpu);

		if (!cpu || !cell->samples)
			continue;
		uint32_t key[] = { names_task(interval->names, cell->task)->tid, cpu->kind };
		uint32_t thread = keyset_add(&corrector->threads, key, NULL);

		get_thread(corrector, thread)->end++;
		places[i] = (struct cell_place){ thread, *count };
		*count += (uint32_t)lane_channels_get(corrector->lanes, corrector->block, cpu->kind,
						      cell->lane)
				  ->channels.count;
	}
}

static void place_members(struct corrector *corrector, size_t index)
{
	const struct block *block = corrector->block;
	const struct interval *interval = block->intervals[index];
	const struct cell_place *places =
		&corrector->out->places[corrector->out->first_places[index]];
	AUTO_FREE uint32_t *functions = identify_functions(block, block->intervals[index]);

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];

		if (!block_cpu(block, cell->cpu) || !cell->samples)
			continue;
		corrector->members[get_thread(corrector, places[i].thread)->end++] =
			(struct thread_member){
				.first_correction = places[i].first,
				.function = functions[i],
				.samples = cell->samples,
				.lane = cell->lane,
				.interval = (uint16_t)index,
				.in_user_mode = !cell->caller,
				.sav = cell_sav(interval, cell),
				.events = scale_by_time(block, index, cell),
			};
	}
}

static void sort_by_thread(struct corrector *corrector)
{
	uint32_t member_count = 0, correction_count = 0;

	for (size_t i = 0; i < corrector->block->count && !*corrector->cancelled; i++)
		place_cells(corrector, i, &correction_count);
	for (uint32_t i = 0; i < corrector->threads.count; i++) {
		struct block_thread *thread = get_thread(corrector, i);

		thread->first = member_count;
		member_count += thread->end;
		thread->end = thread->first;
	}
	corrector->out->items = mem_resize(NULL, correction_count, sizeof *corrector->out->items);
	corrector->members = mem_resize(NULL, member_count, sizeof *corrector->members);
	for (size_t i = 0; i < corrector->block->count && !*corrector->cancelled; i++)
		place_members(corrector, i);
}

static void add_evidence(struct corrector *corrector, const struct thread_member *member)
{
	evidence_add(&corrector->evidence, member->lane, member->interval, member->samples,
		     member->in_user_mode, member->sav, member->events);
}

/* Keeps those of the corrections that the member's cell will need. */
static void keep_corrections(struct corrector *corrector, const struct block_thread *thread,
			     const struct thread_member *member,
			     const struct correction *by_channel)
{
	struct correction *kept = &corrector->out->items[member->first_correction];

	vec_each (channel,
		  &lane_channels_get(corrector->lanes, corrector->block, thread->kind, member->lane)
			   ->channels)
		*kept++ = by_channel[*channel];
}

static struct clock_rate read_clock(const struct block *block, const struct evidence *evidence)
{
	const struct plan *plan = block->plan;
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
	const struct plan *plan = block->plan;

	for (size_t lane = 0; lane < plan->lanes.count; lane++)
		if (plan->lanes.items[lane].event == plan->timer)
			return (double)block->intervals[0]->lanes[lane].sav;
	return 0;
}

/* Cores differ in speed, so a thread's cycles are converted at its own rate, as far as it has the
 * timer samples to tell. `seen` is by thread. */
static void convert_cycles(struct corrector *corrector, const struct clock_rate *seen,
			   const struct clock_rate *all)
{
	double usual = all->cycles > 0 ? all->timer_ns / all->cycles : 0;
	double prior_ns = HALF_TRUST_TICKS * timer_sav(corrector->block);

	corrector->out->ns_per_cycle =
		mem_new(corrector->threads.count, sizeof *corrector->out->ns_per_cycle);
	for (uint32_t i = 0; i < corrector->threads.count; i++) {
		double cycles = usual > 0 ? seen[i].cycles + prior_ns / usual : 0;

		corrector->out->ns_per_cycle[i] =
			cycles > 0 ? (float)((seen[i].timer_ns + prior_ns) / cycles) : 0;
	}
}

static void correct_function(struct corrector *corrector, const struct block_thread *thread,
			     const struct function_in_thread *function)
{
	const struct thread_member *members = corrector->members;

	evidence_start(&corrector->evidence, &corrector->block->kinds.items[thread->kind]);
	for (uint32_t at = function->last_member; at != MEMBER_NONE; at = members[at].previous)
		add_evidence(corrector, &members[at]);
	multiplexing_correct(&corrector->evidence, corrector->of_thread, corrector->of_function);
	for (uint32_t at = function->last_member; at != MEMBER_NONE; at = members[at].previous)
		keep_corrections(corrector, thread, &members[at], corrector->of_function);
}

static void correct_functions(struct corrector *corrector, const struct block_thread *thread)
{
	struct keyset *functions = &corrector->functions;
	uint64_t samples = 0;

	for (uint32_t at = thread->first; at < thread->end; at++)
		samples += corrector->members[at].samples;
	if (samples <= MIN_OWN_SAMPLES)
		return;
	for (uint32_t at = thread->first; at < thread->end; at++) {
		struct thread_member *member = &corrector->members[at];
		bool added;
		uint32_t number = keyset_add(functions, &member->function, &added);
		struct function_in_thread *function = keyset_item(functions, number);

		member->previous = added ? MEMBER_NONE : function->last_member;
		function->last_member = at;
		function->samples += member->samples;
	}
	for (uint32_t i = 0; i < functions->count; i++) {
		const struct function_in_thread *function = keyset_item(functions, i);

		if (function->samples >= MIN_OWN_SAMPLES && function->samples < samples)
			correct_function(corrector, thread, function);
	}
	/* Clearing takes as long as the most that it ever held. */
	(functions->count > FEW_FUNCTIONS ? keyset_deinit : keyset_clear)(functions);
}

/* Returns what the thread saw of the clock. */
static struct clock_rate correct_thread(struct corrector *corrector,
					const struct block_thread *thread)
{
	const struct block *block = corrector->block;

	evidence_start(&corrector->evidence, &block->kinds.items[thread->kind]);
	for (uint32_t at = thread->first; at < thread->end; at++)
		add_evidence(corrector, &corrector->members[at]);
	struct clock_rate seen = read_clock(block, &corrector->evidence);

	multiplexing_correct(&corrector->evidence, corrector->neutral, corrector->of_thread);
	/* Its functions are only a part of it. */
	for (size_t i = 0; i < block->schema->channels.count; i++)
		corrector->of_thread[i].steadiness = 0;
	for (uint32_t at = thread->first; at < thread->end; at++)
		keep_corrections(corrector, thread, &corrector->members[at], corrector->of_thread);
	if (block->rotated)
		correct_functions(corrector, thread);
	return seen;
}

static void correct_threads(struct corrector *corrector, struct clock_rate *rate)
{
	const struct schema *schema = corrector->block->schema;
	size_t count = schema->channels.count;
	AUTO_FREE struct clock_rate *seen = mem_new(corrector->threads.count, sizeof *seen);
	AUTO_FREE struct correction *room = mem_new(3 * count, sizeof *room);

	corrector->neutral = room;
	corrector->of_thread = room + count;
	corrector->of_function = room + 2 * count;
	for (size_t i = 0; i < count; i++)
		corrector->neutral[i] = CORRECTION_NEUTRAL;
	for (uint32_t i = 0; i < corrector->threads.count && !*corrector->cancelled; i++) {
		seen[i] = correct_thread(corrector, get_thread(corrector, i));
		rate->timer_ns += seen[i].timer_ns;
		rate->cycles += seen[i].cycles;
	}
	if (block_counts_cycles(corrector->block))
		convert_cycles(corrector, seen, rate);
}

struct corrections *corrections_new(const struct block *block, const struct lane_channels *lanes,
				    struct clock_rate *rate, const atomic_bool *cancelled)
{
	struct corrections *out = mem_new(1, sizeof *out);
	struct corrector corrector = { out, block, lanes, cancelled };

	for (size_t i = 0; i < block->count; i++)
		out->first_places[i + 1] = out->first_places[i] + block->intervals[i]->cell_count;
	out->places = mem_resize(NULL, out->first_places[block->count], sizeof *out->places);
	keyset_init(&corrector.threads, sizeof(uint32_t[2]), sizeof(struct block_thread));
	keyset_init(&corrector.functions, sizeof(uint32_t), sizeof(struct function_in_thread));
	evidence_init(&corrector.evidence, block);
	sort_by_thread(&corrector);
	correct_threads(&corrector, rate);
	evidence_deinit(&corrector.evidence);
	keyset_deinit(&corrector.threads);
	keyset_deinit(&corrector.functions);
	free(corrector.members);
	return out;
}

void corrections_free(struct corrections *corrections)
{
	if (!corrections)
		return;
	free(corrections->places);
	free(corrections->items);
	free(corrections->ns_per_cycle);
	free(corrections);
}

struct cell_corrections corrections_of_cell(const struct corrections *corrections, size_t interval,
					    size_t cell)
{
	struct cell_place place = corrections->places[corrections->first_places[interval] + cell];

	return (struct cell_corrections){
		&corrections->items[place.first],
		corrections->ns_per_cycle ? corrections->ns_per_cycle[place.thread] : 1,
	};
}
