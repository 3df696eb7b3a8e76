#include "assay.h"

#include <string.h>

#include "samptop/base/keyset.h"

/* A function with fewer samples takes its thread's correction. */
enum { MIN_OWN_SAMPLES = 4 };
enum { FEW_FUNCTIONS = 64 };
/* A thread's own clock rate is trusted by half with this many timer samples. */
#define HALF_TRUST_TICKS 16.0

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

struct assayer {
	struct assay *assay;
	const struct block *block;
	const struct routes *routes;
	struct keyset threads;
	/* By task of the current names: the number, plus one, of its thread when last met. */
	VEC(uint32_t) task_threads;
	struct member *members;
	/* Of the current thread. */
	struct keyset functions;
	/* Each is one per channel. */
	struct correction *neutral, *of_thread, *of_function;
	struct evidence evidence;
};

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
static uint32_t function_identity(const struct names *names, uint32_t id)
{
	const struct function *function = names_function(names, id);
	uint32_t module = names_module(names, function->module)->name;

	return (uint32_t)(names_hashed_string(names, function->name)->hash +
			  31 * names_hashed_string(names, module)->hash);
}

/* By cell. The caller frees it. */
static uint32_t *identify_functions(const struct block *block, struct interval *interval)
{
	uint32_t *functions = mem_new(interval->cell_count, sizeof *functions);

	if (!block->rotated)
		return functions;
	const struct origin *origins = interval_origins(interval);

	/* A kernel sample's time is charged to the user function that entered the kernel. */
	for (size_t i = 0; i < interval->cell_count; i++) {
		uint32_t caller = interval->cells[i].caller;

		functions[i] = caller ? names_location(interval->names, caller)->function
				      : origins[i].function;
	}
	if (block->intervals[0]->names != block->intervals[block->count - 1]->names)
		for (size_t i = 0; i < interval->cell_count; i++)
			functions[i] = function_identity(interval->names, functions[i]);
	return functions;
}

static struct thread *get_thread(const struct assayer *assayer, uint32_t number)
{
	return keyset_item(&assayer->threads, number);
}

static void forget_tasks(struct assayer *assayer, const struct names *names)
{
	size_t count = names_count(names, NAMES_TASKS);

	memset(vec_reserve(&assayer->task_threads, count), 0, count * sizeof(uint32_t));
}

static uint32_t find_thread(struct assayer *assayer, const struct names *names, uint32_t task,
			    uint32_t kind)
{
	uint32_t *link = &assayer->task_threads.items[task];

	if (!*link || get_thread(assayer, *link - 1)->kind != kind)
		*link = 1 + keyset_add(&assayer->threads,
				       (uint32_t[]){ names_task(names, task)->tid, kind }, NULL);
	return *link - 1;
}

/* Counts each thread's members in its `end`, and adds the corrections needed to `count`. */
static void place_cells(struct assayer *assayer, size_t index, uint32_t *count)
{
	enum { AHEAD = 8 };
	const struct block *block = assayer->block;
	const struct interval *interval = block->intervals[index];
	struct placed_cell *placed = &assayer->assay->cells[assayer->assay->first_cells[index]];

	if (!index || interval->names != block->intervals[index - 1]->names)
		forget_tasks(assayer, interval->names);
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		const struct block_cpu *cpu = block_cpu(block, cell->cpu);

		if (i + AHEAD < interval->cell_count)
			__builtin_prefetch(names_task(interval->names, cell[AHEAD].task));
		if (!cpu)
			continue;
		uint32_t thread = find_thread(assayer, interval->names, cell->task, cpu->kind);

		get_thread(assayer, thread)->end++;
		placed[i] = (struct placed_cell){ thread, *count };
		*count += (uint32_t)routes_get(assayer->routes, cpu->kind, cell->lane)
				  ->channels.count;
	}
}

static void place_members(struct assayer *assayer, size_t index)
{
	const struct block *block = assayer->block;
	const struct interval *interval = block->intervals[index];
	const struct placed_cell *placed =
		&assayer->assay->cells[assayer->assay->first_cells[index]];
	AUTO_FREE uint32_t *functions = identify_functions(block, block->intervals[index]);

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];

		if (!block_cpu(block, cell->cpu))
			continue;
		assayer->members[get_thread(assayer, placed[i].thread)->end++] = (struct member){
			.corrections = placed[i].corrections,
			.function = functions[i],
			.samples = cell->samples,
			.lane = cell->lane,
			.interval = (uint16_t)index,
			.events = scale_by_time(block, index, cell),
		};
	}
}

static void sort_by_thread(struct assayer *assayer)
{
	uint32_t member_count = 0, correction_count = 0;

	for (size_t i = 0; i < assayer->block->count; i++)
		place_cells(assayer, i, &correction_count);
	for (uint32_t i = 0; i < assayer->threads.count; i++) {
		struct thread *thread = get_thread(assayer, i);

		thread->first = member_count;
		member_count += thread->end;
		thread->end = thread->first;
	}
	assayer->assay->corrections =
		mem_resize(NULL, correction_count, sizeof *assayer->assay->corrections);
	assayer->members = mem_resize(NULL, member_count, sizeof *assayer->members);
	for (size_t i = 0; i < assayer->block->count; i++)
		place_members(assayer, i);
}

static void add_evidence(struct assayer *assayer, const struct member *member)
{
	evidence_add(&assayer->evidence, member->lane, member->interval, member->samples,
		     member->events);
}

/* Keeps those of the corrections that the member's cell will need. */
static void keep_corrections(struct assayer *assayer, const struct thread *thread,
			     const struct member *member, const struct correction *by_channel)
{
	struct correction *kept = &assayer->assay->corrections[member->corrections];

	vec_each (channel, &routes_get(assayer->routes, thread->kind, member->lane)->channels)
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
static void convert_cycles(struct assayer *assayer, const struct clock_rate *seen,
			   const struct clock_rate *all)
{
	double usual = all->cycles > 0 ? all->timer_ns / all->cycles : 0;
	double prior_ns = HALF_TRUST_TICKS * timer_sav(assayer->block);

	assayer->assay->units = mem_new(assayer->threads.count, sizeof *assayer->assay->units);
	for (uint32_t i = 0; i < assayer->threads.count; i++) {
		double cycles = usual > 0 ? seen[i].cycles + prior_ns / usual : 0;

		assayer->assay->units[i] =
			cycles > 0 ? (float)((seen[i].timer_ns + prior_ns) / cycles) : 0;
	}
}

static void correct_function(struct assayer *assayer, const struct thread *thread,
			     const struct function_in_thread *function)
{
	const struct member *members = assayer->members;

	evidence_start(&assayer->evidence, &assayer->block->kinds.items[thread->kind]);
	for (uint32_t link = function->members; link; link = members[link - 1].next)
		add_evidence(assayer, &members[link - 1]);
	correct(assayer->block, &assayer->evidence, assayer->of_thread, assayer->of_function);
	for (uint32_t link = function->members; link; link = members[link - 1].next)
		keep_corrections(assayer, thread, &members[link - 1], assayer->of_function);
}

static void correct_functions(struct assayer *assayer, const struct thread *thread)
{
	struct keyset *functions = &assayer->functions;
	uint64_t samples = 0;

	for (uint32_t at = thread->first; at < thread->end; at++)
		samples += assayer->members[at].samples;
	if (samples <= MIN_OWN_SAMPLES)
		return;
	for (uint32_t at = thread->first; at < thread->end; at++) {
		struct member *member = &assayer->members[at];
		uint32_t number = keyset_add(functions, &member->function, NULL);
		struct function_in_thread *function = keyset_item(functions, number);

		member->next = function->members;
		function->members = at + 1;
		function->samples += member->samples;
	}
	for (uint32_t i = 0; i < functions->count; i++) {
		const struct function_in_thread *function = keyset_item(functions, i);

		if (function->samples >= MIN_OWN_SAMPLES && function->samples < samples)
			correct_function(assayer, thread, function);
	}
	/* Clearing takes as long as the most that it ever held. */
	(functions->count > FEW_FUNCTIONS ? keyset_deinit : keyset_clear)(functions);
}

/* Returns what the thread saw of the clock. */
static struct clock_rate correct_thread(struct assayer *assayer, const struct thread *thread)
{
	const struct block *block = assayer->block;

	evidence_start(&assayer->evidence, &block->kinds.items[thread->kind]);
	for (uint32_t at = thread->first; at < thread->end; at++)
		add_evidence(assayer, &assayer->members[at]);
	struct clock_rate seen = read_clock(block, &assayer->evidence);

	correct(block, &assayer->evidence, assayer->neutral, assayer->of_thread);
	for (uint32_t at = thread->first; at < thread->end; at++)
		keep_corrections(assayer, thread, &assayer->members[at], assayer->of_thread);
	if (block->rotated)
		correct_functions(assayer, thread);
	return seen;
}

static void correct_threads(struct assayer *assayer, struct clock_rate *rate)
{
	const struct schema *schema = assayer->block->schema;
	size_t count = schema->channels.count;
	AUTO_FREE struct clock_rate *seen = mem_new(assayer->threads.count, sizeof *seen);
	AUTO_FREE struct correction *room = mem_new(3 * count, sizeof *room);

	assayer->neutral = room;
	assayer->of_thread = room + count;
	assayer->of_function = room + 2 * count;
	for (size_t i = 0; i < count; i++)
		assayer->neutral[i] = CORRECTION_NEUTRAL;
	for (uint32_t i = 0; i < assayer->threads.count; i++) {
		seen[i] = correct_thread(assayer, get_thread(assayer, i));
		rate->timer_ns += seen[i].timer_ns;
		rate->cycles += seen[i].cycles;
	}
	if (schema->time_channel != REFERENCE)
		convert_cycles(assayer, seen, rate);
}

void assay_init(struct assay *assay, const struct block *block, const struct routes *routes,
		struct clock_rate rate)
{
	struct assayer assayer = { assay, block, routes };

	*assay = (struct assay){ .rate = rate };
	for (size_t i = 0; i < block->count; i++)
		assay->first_cells[i + 1] = assay->first_cells[i] + block->intervals[i]->cell_count;
	assay->cells = mem_resize(NULL, assay->first_cells[block->count], sizeof *assay->cells);
	keyset_init(&assayer.threads, sizeof(uint32_t[2]), sizeof(struct thread));
	keyset_init(&assayer.functions, sizeof(uint32_t), sizeof(struct function_in_thread));
	evidence_init(&assayer.evidence, block);
	sort_by_thread(&assayer);
	correct_threads(&assayer, &assay->rate);
	evidence_deinit(&assayer.evidence);
	keyset_deinit(&assayer.threads);
	keyset_deinit(&assayer.functions);
	vec_deinit(&assayer.task_threads);
	free(assayer.members);
}

void assay_deinit(struct assay *assay)
{
	free(assay->cells);
	free(assay->corrections);
	free(assay->units);
	*assay = (struct assay){ 0 };
}
