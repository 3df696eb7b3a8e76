#include "fake_pmu.h"

#include <errno.h>

enum { MAX_DEMANDS = 64, AMD_CYCLES = 0x76, AMD_MICRO_OPS = 0xc1 };

/* For each event, the counters that it could use. */
struct counter_demands {
	uint64_t masks[MAX_DEMANDS];
	unsigned count;
};

static void demand(struct counter_demands *demands, uint64_t mask)
{
	/* So many fit no PMU anyway. */
	if (demands->count < MAX_DEMANDS)
		demands->masks[demands->count++] = mask;
}

/* Finds a counter for one event, moving others if need be. `users` count from 1. */
static bool assign(const struct counter_demands *demands, unsigned event, unsigned *users,
		   uint64_t *tried)
{
	for (uint64_t left; (left = demands->masks[event] & ~*tried);) {
		int counter = __builtin_ctzll(left);

		*tried |= UINT64_C(1) << counter;
		if (!users[counter] || assign(demands, users[counter] - 1, users, tried)) {
			users[counter] = event + 1;
			return true;
		}
	}
	return false;
}

static bool fit(const struct counter_demands *demands)
{
	unsigned users[64] = { 0 };

	for (unsigned event = 0; event < demands->count; event++)
		if (!assign(demands, event, users, &(uint64_t){ 0 }))
			return false;
	return true;
}

static bool is_atom(const struct fake *fake, const struct fake_cpu *cpu)
{
	return (unsigned)cpu->number >= fake->machine.cpus - fake->machine.atom_cpus;
}

static uint64_t general_counters(const struct fake *fake, bool atom)
{
	return (UINT64_C(1) << (atom ? fake->machine.atom_counters : fake->machine.counters)) - 1;
}

static uint64_t cycle_counters(const struct fake *fake, bool atom)
{
	return general_counters(fake, atom) |
	       (fake->machine.vendor == FAKE_AMD ? 0 : FAKE_FIXED(1));
}

static uint64_t counters_for(const struct fake *fake, const struct fake_event *event)
{
	const struct fake_source *source = event->source;
	uint64_t general = general_counters(fake, event->for_atom);

	if (source->counters)
		return source->counters & (general | ~(FAKE_FIXED(0) - 1));
	if (source->type != PERF_TYPE_HARDWARE)
		return general;
	if (source->config == PERF_COUNT_HW_CPU_CYCLES)
		return cycle_counters(fake, event->for_atom);
	if (fake->machine.vendor != FAKE_INTEL)
		return general;
	if (source->config == PERF_COUNT_HW_REF_CPU_CYCLES)
		return FAKE_FIXED(2);
	return general | (source->config == PERF_COUNT_HW_INSTRUCTIONS ? FAKE_FIXED(0) : 0);
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static int find_pmu(const struct fake *fake, struct fake_event *event)
{
	const struct fake_machine *machine = &fake->machine;
	const struct perf_event_attr *attr = &event->attr;
	bool arm = machine->vendor == FAKE_ARM;
	uint32_t type = is_generic(attr) ? (uint32_t)(attr->config >> 32) : attr->type;

	if (!machine->counters || (is_generic(attr) && type && machine->no_extended_type))
		return ENOENT;
	/* An event that names no PMU goes to the first that accepts its CPU. */
	if (!type || (arm && type == PERF_TYPE_RAW)) {
		event->for_atom = !event->any_cpu && is_atom(fake, event->cpu);
		return 0;
	}
	event->for_atom = machine->atom_cpus && type == FAKE_ATOM_PMU;
	if (!event->for_atom && type != (arm ? FAKE_ARM_PMU : FAKE_CORE_PMU))
		return ENOENT;
	return event->any_cpu || event->for_atom == is_atom(fake, event->cpu) ? 0 : ENOENT;
}

static int forward_to_ibs(struct fake *fake, const struct perf_event_attr *attr)
{
	bool counted = attr->type == PERF_TYPE_HARDWARE
			       ? attr->config == PERF_COUNT_HW_CPU_CYCLES
			       : attr->config == AMD_CYCLES || attr->config == AMD_MICRO_OPS;

	if (!counted || attr->precise_ip > 2)
		return EOPNOTSUPP;
	fake->stats.ibs_requests++;
	return attr->exclude_kernel || attr->exclude_user || attr->exclude_guest ||
			       attr->sample_period % 16
		       ? EINVAL
		       : 0;
}

static int check_precision(struct fake *fake, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (!attr->precise_ip || fake->machine.vendor == FAKE_ARM)
		return 0;
	if (fake->machine.vendor == FAKE_AMD)
		return forward_to_ibs(fake, attr);
	if (attr->precise_ip > fake->machine.max_precise)
		return EOPNOTSUPP;
	return !attr->sample_period || event->source->never_precise ? EINVAL : 0;
}

/* Against an empty PMU, and without the events that are disabled; but x86 counts any leader. */
static int check_group(const struct fake *fake, const struct fake_event *event)
{
	struct counter_demands demands = { { counters_for(fake, event) }, 1 };

	vec_each (each, &event->cpu->events) {
		const struct fake_event *member = *each;

		if (member->leader != event->leader || !member->hardware)
			continue;
		if (member->for_atom != event->for_atom)
			return EINVAL;
		if (member->enabled ||
		    (member == event->leader && fake->machine.vendor != FAKE_ARM))
			demand(&demands, counters_for(fake, member));
	}
	return fit(&demands) ? 0 : EINVAL;
}

int fake_pmu_accept(struct fake *fake, struct fake_event *event)
{
	int refusal = find_pmu(fake, event);

	if (!refusal)
		refusal = check_precision(fake, event);
	return refusal ? refusal : check_group(fake, event);
}

static bool needs_counters(const struct fake *fake, const struct fake_event *event)
{
	return event->hardware && event->wants_to_run && event->leader->wants_to_run &&
	       event->for_atom == is_atom(fake, event->cpu);
}

/* The leader of the owner's group that comes after turn `after`, or NULL. */
static struct fake_event *next_group(const struct fake *fake, const struct fake_cpu *cpu,
				     enum fake_owner owner, uint64_t after)
{
	struct fake_event *next = NULL;

	vec_each (each, &cpu->events) {
		struct fake_event *leader = (*each)->leader;

		if (leader->owner == owner && needs_counters(fake, *each) && leader->turn > after &&
		    (!next || leader->turn < next->turn))
			next = leader;
	}
	return next;
}

/* Groups get counters in turn, until one does not fit. Returns whether all did. */
static bool place_groups(const struct fake *fake, const struct fake_cpu *cpu, enum fake_owner owner,
			 struct counter_demands *placed)
{
	for (struct fake_event *leader = next_group(fake, cpu, owner, 0); leader;
	     leader = next_group(fake, cpu, owner, leader->turn)) {
		struct counter_demands more = *placed;

		vec_each (member, &cpu->events)
			if ((*member)->leader == leader && needs_counters(fake, *member))
				demand(&more, counters_for(fake, *member));
		if (!fit(&more))
			return false;
		*placed = more;
		leader->running = true;
	}
	return true;
}

void fake_pmu_schedule(const struct fake *fake, struct fake_cpu *cpu)
{
	bool atom = is_atom(fake, cpu), crowded = false;
	struct counter_demands placed = { 0 };

	if (fake->machine.watchdog)
		demand(&placed, cycle_counters(fake, atom));
	for (unsigned i = 0; i < cpu->held; i++)
		demand(&placed, general_counters(fake, atom) >> i ? general_counters(fake, atom)
								  : FAKE_FIXED(1));
	vec_each (event, &cpu->events)
		(*event)->running = (*event)->wants_to_run;
	vec_each (event, &cpu->events)
		if ((*event)->hardware && (*event)->wants_to_run)
			(*event)->leader->running = false;
	/* A CPU's groups come first. The two threads are never on it at the same moment. */
	for (enum fake_owner owner = 0; owner < FAKE_OWNERS; owner++) {
		struct counter_demands copy = placed;

		cpu->crowded[owner] =
			!place_groups(fake, cpu, owner, owner == FAKE_OF_CPU ? &placed : &copy);
		crowded |= cpu->crowded[owner];
	}
	vec_each (event, &cpu->events)
		if ((*event)->leader != *event)
			(*event)->running &= (*event)->leader->running;
	cpu->rotate_ns = crowded ? (cpu->updated_ns / FAKE_TICK_NS + 1) * FAKE_TICK_NS : UINT64_MAX;
}

void fake_pmu_rotate(struct fake *fake, struct fake_cpu *cpu)
{
	for (enum fake_owner owner = 0; owner < FAKE_OWNERS; owner++)
		if (cpu->crowded[owner])
			next_group(fake, cpu, owner, 0)->turn = ++fake->last_turn;
	fake_pmu_schedule(fake, cpu);
}
