#include "planner.h"

#include <errno.h>
#include <string.h>

#include "fit_test.h"
#include "perf_attr.h"
#include "samptop/os/sysfs.h"

/* A set is held as a bit per event, the reference left out. */
#define BIT(event) (UINT64_C(1) << (event))

struct planner {
	const struct perf_api *perf;
	const struct plan_constraints *constraints;
	struct placement *placement;
	struct plan *plan;

	/* The kind of core being planned, and its sets. */
	const struct core_sets *kind;
	VEC(uint64_t) sets;

	/* The ratios that fit no set, and the events that got no counter. */
	struct strlist split_ratios, left_out;
	struct fit_test test;
};

const struct event_encoding *planner_encoding(const struct event *event,
					      const struct core_sets *kind)
{
	for (unsigned i = 0; i < event->encoding_count; i++)
		if (!*event->encodings[i].pmu || strcmp(event->encodings[i].pmu, kind->pmu) == 0)
			return &event->encodings[i];
	return NULL;
}

static bool is_hardware(const struct event *event)
{
	return event->flags & EVENT_HARDWARE && event->encoding_count;
}

bool planner_uses_pmu(const struct plan *plan)
{
	vec_each (event, &plan->events)
		if (is_hardware(event))
			return true;
	return false;
}

void planner_warn(struct plan *plan, const char *note)
{
	struct strlist notes = { 0 };

	strlist_add(&notes, note);
	strlist_extend(&notes, &plan->notes);
	strlist_deinit(&plan->notes);
	plan->notes = notes;
}

static bool is_collected(const struct planner *planner, const struct event *event)
{
	return event->encoding_count &&
	       (planner->perf->rights.kernel_mode ||
		!(event->flags & EVENT_KERNEL_ONLY || event->exclude_user));
}

static bool rotates(const struct planner *planner, size_t index)
{
	return planner->plan->events.items[index].flags & EVENT_HARDWARE ||
	       (planner->constraints->max_counters && index != planner->plan->timer);
}

/* Adds the kind of core that an encoding names, and takes its CPUs out of `rest`. */
static void add_kind(struct planner *planner, const char *pmu, struct cpuset *rest)
{
	struct placement *placement = planner->placement;
	struct core_sets *kind = &placement->kinds[placement->kind_count];

	if (placement->kind_count == MAX_CORE_KINDS - 1 ||
	    !sysfs_pmu_cpus(planner->perf->kernel->sys, pmu, &kind->cpus))
		return;
	cpuset_intersect(&kind->cpus, rest);
	if (!cpuset_count(&kind->cpus))
		return;
	cpuset_subtract(rest, &kind->cpus);
	snprintf(kind->pmu, sizeof kind->pmu, "%s", pmu);
	placement->kind_count++;
}

static void find_kinds(struct planner *planner)
{
	struct placement *placement = planner->placement;
	struct cpuset rest = placement->cpus;

	placement->kind_count = 0;
	vec_each (event, &planner->plan->events)
		for (unsigned i = 0; i < event->encoding_count; i++)
			if (*event->encodings[i].pmu)
				add_kind(planner, event->encodings[i].pmu, &rest);
	if (cpuset_count(&rest))
		placement->kinds[placement->kind_count++] = (struct core_sets){ .cpus = rest };
}

/* Tries the hardware events of a set, on `cpu` or with -1 on this thread. Software events always
 * fit, and closing a tracepoint is slow. */
static enum fit_result try_on(struct planner *planner, uint64_t set, int cpu)
{
	struct fit_test *test = &planner->test;

	test->cpu = cpu;
	test->count = 0;
	for (set |= BIT(PLAN_REFERENCE); set; set &= set - 1) {
		const struct event *event = &planner->plan->events.items[__builtin_ctzll(set)];

		/* Precise events must have a period. This one is too long for a sample. */
		if (is_hardware(event))
			test->attrs[test->count++] = perf_attr_sampling(
				planner->perf, event, planner_encoding(event, planner->kind),
				INT32_MAX, STACKS_NONE);
	}
	return test->count ? fit_test_run(test, planner->perf) : FIT_RUNS;
}

static bool fits(struct planner *planner, uint64_t set)
{
	const struct plan_constraints *constraints = planner->constraints;
	const struct core_sets *kind = planner->kind;

	if (constraints->max_counters &&
	    (unsigned)__builtin_popcountll(set) > constraints->max_counters)
		return false;
	if (!planner->perf->rights.whole_cpus) {
		enum fit_result result = try_on(planner, set, -1);

		/* This thread may be on another kind of core. */
		return result == FIT_RUNS || (result == FIT_STARVES && *kind->pmu);
	}
	int cpu = cpuset_has(&kind->cpus, constraints->starved_cpu) ? constraints->starved_cpu
								    : cpuset_next(&kind->cpus, -1);

	return try_on(planner, set, cpu) == FIT_RUNS;
}

/* Whether an event can run beside the reference, if need be with less precision. */
static bool fits_alone(struct planner *planner, size_t index)
{
	struct event *event = &planner->plan->events.items[index];
	uint64_t set = BIT(index) & ~BIT(PLAN_REFERENCE);

	while (!fits(planner, set)) {
		if (!event->precise || !planner->test.refusal)
			return false;
		event->precise--;
	}
	return true;
}

static void add_once(struct strlist *list, const char *name)
{
	if (strlist_find(list, name) < 0)
		strlist_add(list, name);
}

/* The events that can take turns on the current kind of core. */
static uint64_t find_candidates(struct planner *planner)
{
	uint64_t candidates = 0;

	for (size_t i = PLAN_REFERENCE + 1; i < planner->plan->events.count; i++) {
		const struct event *event = &planner->plan->events.items[i];

		if (!is_collected(planner, event) || !rotates(planner, i) ||
		    !planner_encoding(event, planner->kind))
			continue;
		if (fits_alone(planner, i))
			candidates |= BIT(i);
		else
			add_once(&planner->left_out, event->name);
	}
	return candidates;
}

/* Puts events into one set: the one to which they add least, or else a new one. */
static bool place(struct planner *planner, uint64_t events)
{
	int size = __builtin_popcountll(events);

	for (int added = 0; added <= size; added++) {
		vec_each (set, &planner->sets) {
			if (__builtin_popcountll(events & ~*set) == added &&
			    (!added || fits(planner, *set | events))) {
				*set |= events;
				return true;
			}
		}
	}
	if (size > 1 && !fits(planner, events))
		return false;
	vec_push(&planner->sets, events);
	return true;
}

/* The ratios with most events go first, while there is most room. */
static void pack(struct planner *planner, uint64_t candidates)
{
	const struct plan *plan = planner->plan;

	if (fits(planner, candidates) || !candidates) {
		vec_push(&planner->sets, candidates);
		return;
	}
	for (int size = __builtin_popcountll(candidates); size > 1; size--)
		vec_each (group, &plan->ratio_groups)
			if (__builtin_popcountll(group->events & candidates) == size &&
			    !place(planner, group->events & candidates))
				add_once(&planner->split_ratios,
					 plan->ratios.items[group->ratio].name);
	for (; candidates; candidates &= candidates - 1)
		place(planner, candidates & -candidates);
}

static void add_lanes(struct plan *plan, uint64_t events, unsigned set)
{
	for (; events; events &= events - 1)
		vec_push(&plan->lanes,
			 (struct lane){ (uint16_t)__builtin_ctzll(events), (uint16_t)set });
}

static void plan_sets(struct planner *planner)
{
	struct plan *plan = planner->plan;

	find_kinds(planner);
	for (unsigned i = 0; i < planner->placement->kind_count; i++) {
		struct core_sets *kind = &planner->placement->kinds[i];

		planner->kind = kind;
		planner->sets.count = 0;
		if (planner_encoding(&plan->events.items[PLAN_REFERENCE], kind) &&
		    fits_alone(planner, PLAN_REFERENCE))
			pack(planner, find_candidates(planner));
		kind->first_set = plan->set_count;
		kind->set_count = (unsigned)planner->sets.count;
		vec_each (set, &planner->sets)
			add_lanes(plan, *set | BIT(PLAN_REFERENCE), plan->set_count++);
	}
}

static void plan_steady_lanes(struct planner *planner)
{
	struct plan *plan = planner->plan;
	uint64_t timers = 0, others = 0;

	for (size_t i = PLAN_REFERENCE + 1; i < plan->events.count; i++)
		if (is_collected(planner, &plan->events.items[i]) && !rotates(planner, i))
			*(plan->events.items[i].flags & EVENT_TIMER ? &timers : &others) |= BIT(i);
	add_lanes(plan, timers, SET_ALWAYS);
	add_lanes(plan, others, SET_ALWAYS);
}

/* Some virtual machines offer a PMU that counts nothing. */
static bool reference_is_silent(struct planner *planner)
{
	const struct event *reference = &planner->plan->events.items[PLAN_REFERENCE];

	planner->kind = &(struct core_sets){ 0 };
	bool silent = is_hardware(reference) && !reference->exclude_user &&
		      planner_encoding(reference, planner->kind) &&
		      try_on(planner, 0, -1) == FIT_RUNS && planner->test.silent;

	planner->kind = NULL;
	return silent;
}

/* Gives up all hardware events, and makes the timer the reference. */
static void fall_back_on_timer(struct plan *plan, const char *reason)
{
	struct event *events = plan->events.items, timer = events[plan->timer];
	uint64_t both = BIT(PLAN_REFERENCE) | BIT(plan->timer);
	AUTO_FREE char *note = str_format("%s: sampling %s instead", reason, timer.name);

	timer.flags &= ~(unsigned)EVENT_AUXILIARY;
	events[plan->timer] = events[PLAN_REFERENCE];
	events[PLAN_REFERENCE] = timer;
	vec_each (group, &plan->ratio_groups)
		if (__builtin_popcountll(group->events & both) == 1 && both != BIT(PLAN_REFERENCE))
			group->events ^= both;
	plan->timer = PLAN_REFERENCE;
	vec_each (event, &plan->events)
		if (event->flags & EVENT_HARDWARE)
			event->encoding_count = 0;
	planner_warn(plan, note);
}

static void note_list(struct plan *plan, const char *what, struct strlist *names)
{
	AUTO_FREE char *list = strlist_join(names, ", ");

	if (names->count)
		strlist_format(&plan->notes, "%s: %s", what, list);
	strlist_deinit(names);
}

static bool check_limits(const struct plan *plan, struct error *err)
{
	if (!plan->set_count)
		return error_set(err, "%s does not open here; `samptop doctor` may tell why",
				 plan->events.items[PLAN_REFERENCE].name);
	if (plan->set_count > PLAN_MAX_SETS || plan->lanes.count > PLAN_MAX_LANES)
		return error_usage(
			err,
			"these events and ratios need %u sets with %zu places in all, and "
			"the limits are %d and %d; ask for fewer",
			plan->set_count, plan->lanes.count, PLAN_MAX_SETS, PLAN_MAX_LANES);
	return true;
}

bool planner_place(struct placement *placement, const struct plan *request,
		   const struct plan_constraints *constraints, const struct perf_api *perf,
		   struct error *err)
{
	struct plan *plan = plan_copy_request(request);
	struct planner planner = { perf, constraints, placement, plan };

	placement->plan = plan;
	if (planner_uses_pmu(plan) && (constraints->dead_pmu || reference_is_silent(&planner)))
		fall_back_on_timer(plan, "The hardware counters open but never fire");
	plan_sets(&planner);
	if (!plan->set_count && planner_uses_pmu(plan)) {
		fall_back_on_timer(plan, planner.test.refusal && planner.test.refusal != EBUSY
						 ? "The hardware counters cannot take samples"
						 : "Another program holds the hardware counters");
		plan_sets(&planner);
	} else if (constraints->starved_cpu >= 0 && planner_uses_pmu(plan)) {
		strlist_add(
			&plan->notes,
			"Another program took a hardware counter, so the sets were planned again");
	}
	plan_steady_lanes(&planner);
	note_list(plan, "Not collected, for want of a free counter", &planner.left_out);
	note_list(plan, "Too many events for one set, so not measured together",
		  &planner.split_ratios);
	vec_deinit(&planner.sets);
	if (check_limits(plan, err))
		return true;
	plan_unref(TAKE(placement->plan));
	return false;
}
