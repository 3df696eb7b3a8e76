#include "rotation.h"

#include <math.h>

#include "perf_group.h"
#include "samptop/base/clock.h"

#define SLICE_NS (10 * NS_PER_MS)
/* The share of one core that rotating may take. Slices lengthen to keep it. */
#define BUDGET 0.02
/* The same for each CPU, whose work it interrupts. For this they lengthen only so far. */
#define CPU_BUDGET 0.001
#define MAX_CPU_SLICE_NS (25.0 * NS_PER_MS)

static void shuffle(struct rng *rng, struct evlist_cpu *cpu)
{
	for (unsigned i = 0; i < cpu->kind->set_count; i++) {
		unsigned place = rng_below(rng, i + 1);

		cpu->order[i] = cpu->order[place];
		cpu->order[place] = (uint8_t)(cpu->kind->first_set + i);
	}
}

static void next_set(struct rotation *rotation, struct evlist *evlist, struct evlist_cpu *cpu)
{
	if (cpu->turn == 0)
		shuffle(&rotation->rng, cpu);
	unsigned set = cpu->order[cpu->turn];

	cpu->turn = (cpu->turn + 1) % cpu->kind->set_count;
	if (set != cpu->set)
		perf_group_switch(evlist, cpu, cpu->set, false);
	perf_group_switch(evlist, cpu, set, true);
	cpu->set = set;
}

/* A turn during which we were preempted or stopped says little about the next. */
static void note_cost(struct rotation *rotation, uint64_t cost_ns)
{
	uint64_t usual_ns = rotation->cost_ns;

	if (usual_ns && cost_ns > 2 * usual_ns)
		cost_ns = 2 * usual_ns;
	rotation->cost_ns =
		cost_ns < usual_ns / 2 || !usual_ns ? cost_ns : (3 * usual_ns + cost_ns) / 4;
}

void rotation_turn(struct rotation *rotation, struct evlist *evlist)
{
	uint64_t start_ns = perf_now(evlist->perf);
	bool rotates = false;

	vec_each (cpu, &evlist->cpus) {
		if (cpu->kind->set_count)
			next_set(rotation, evlist, cpu);
		rotates |= cpu->kind->set_count > 1;
	}
	uint64_t end_ns = perf_now(evlist->perf);

	note_cost(rotation, end_ns - start_ns);
	double cost_ns = (double)rotation->cost_ns;
	double per_cpu_ns =
		fmin(cost_ns / CPU_BUDGET / (double)evlist->sampled_count, MAX_CPU_SLICE_NS);
	double slice_ns = fmax(fmax(SLICE_NS, per_cpu_ns), cost_ns / BUDGET);

	rotation->due_ns =
		rotates ? end_ns + (uint64_t)(slice_ns * (0.5 + rng_unit(&rotation->rng)))
			: UINT64_MAX;
}

void rotation_start(struct rotation *rotation, struct evlist *evlist)
{
	vec_each (cpu, &evlist->cpus)
		for (unsigned i = evlist->plan->set_count; i < evlist->groups.count; i++)
			perf_group_switch(evlist, cpu, i, true);
	rotation->cost_ns = 0;
	rotation_turn(rotation, evlist);
}

void rotation_stop(struct rotation *rotation, struct evlist *evlist)
{
	vec_each (cpu, &evlist->cpus)
		perf_group_switch(evlist, cpu, cpu->set, false);
	rotation->due_ns = UINT64_MAX;
}
