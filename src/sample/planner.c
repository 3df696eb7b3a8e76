#include "planner.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "perf_attr.h"
#include "samptop/os/sysfs.h"
#include "trial.h"

/* A set is held as a bit per event, the reference left out. */
#define BIT(event) (UINT64_C(1) << (event))

/* The least precise_ip that leaves no skid. The next is to be had on few counters, often one. */
enum { NO_SKID = 2 };

#define NEVER_FIRE "The hardware counters open but never fire"

struct planner {
	const struct perf_api *perf;
	const struct plan_constraints *constraints;
	struct placement *placement;
	struct plan *plan;

	/* The kind of core being planned, where it is tried, and its sets. */
	const struct core_sets *kind;
	struct trial_site site;
	VEC(uint64_t) sets;

	/* The ratios that fit no set, the events that got no counter, and those that don't count.
	 */
	struct strlist split_ratios, left_out, dead;
};

bool planner_find_cpus(struct placement *placement, const struct perf_api *perf,
		       const struct cpuset *chosen, struct error *err)
{
	*placement = (struct placement){ 0 };
	if (!cpuset_read_online(&placement->online, perf->kernel->sys, err))
		return false;
	placement->cpus = placement->online;
	if (chosen)
		cpuset_intersect(&placement->cpus, chosen);
	return cpuset_count(&placement->cpus) ||
	       error_set(err, "none of the chosen CPUs is online");
}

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

/* Whether some event is more precise than `request` asked for. */
static bool added_precision(const struct plan *plan, const struct plan *request)
{
	vec_each (event, &plan->events)
		if (is_hardware(event) && event->precise &&
		    !request->events.items[plan_find_event(request, event->name)].precise)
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

/* Precise events must have a period. This one is too long for a sample. */
static struct perf_event_attr trial_attr(const struct planner *planner, const struct event *event)
{
	return perf_attr_sampling(planner->perf, event, planner_encoding(event, planner->kind),
				  INT32_MAX, 0);
}

/* As trial_fit(). Software events always fit, and closing a tracepoint is slow. */
static int try_set(const struct planner *planner, uint64_t set)
{
	struct perf_event_attr attrs[PLAN_MAX_EVENTS];
	size_t count = 0;

	for (set |= BIT(PLAN_REFERENCE); set; set &= set - 1) {
		const struct event *event = &planner->plan->events.items[__builtin_ctzll(set)];

		if (is_hardware(event))
			attrs[count++] = trial_attr(planner, event);
	}
	return trial_fit(&planner->site, attrs, count);
}

static bool fits(const struct planner *planner, uint64_t set)
{
	unsigned most = planner->constraints->max_counters;

	return (!most || (unsigned)__builtin_popcountll(set) <= most) && !try_set(planner, set);
}

/* Tries an event beside the reference, if need be with less precision. */
static int try_alone(struct planner *planner, size_t index)
{
	struct event *event = &planner->plan->events.items[index];
	int refusal;

	while ((refusal = try_set(planner, BIT(index))) && event->precise)
		event->precise--;
	return refusal;
}

/* False only for an event that must have counted and did not. Before Ice Lake, one that cannot be
 * precise opens all the same, and counts nothing. */
static bool counts(struct planner *planner, size_t index)
{
	struct event *event = &planner->plan->events.items[index];
	double *known_rate = &planner->placement->trial_rates[index];
	bool must = event->common || index == PLAN_REFERENCE;

	if (!is_hardware(event))
		return true;
	double rate = trial_rate(&planner->site, trial_attr(planner, event), must);

	if (rate == 0 && event->precise) {
		struct perf_event_attr plain = trial_attr(planner, event);

		plain.precise_ip = 0;
		rate = trial_rate(&planner->site, plain, must);
		if (rate > 0)
			event->precise = 0;
	}
	*known_rate = fmax(*known_rate, rate);
	return rate != 0 || !must;
}

static void add_once(struct strlist *list, const char *name)
{
	if (strlist_find(list, name) < 0)
		strlist_add(list, name);
}

/* Says why an event is not collected on the current kind of core. */
static void leave_out(const struct planner *planner, struct event *event, const char *why,
		      struct strlist *list)
{
	const char *pmu = planner->kind->pmu, *on = *pmu ? " on " : "";
	AUTO_FREE char *earlier = event->problem;

	event->problem =
		str_format("%s%s%s%s%s", earlier ? earlier : "", earlier ? "; " : "", why, on, pmu);
	strlist_format(list, "%s%s%s", event->name, on, pmu);
}

/* The events that can take turns on the current kind of core. */
static uint64_t find_candidates(struct planner *planner)
{
	uint64_t candidates = 0;

	for (size_t i = PLAN_REFERENCE + 1; i < planner->plan->events.count; i++) {
		struct event *event = &planner->plan->events.items[i];

		if (!is_collected(planner, event) || !rotates(planner, i) ||
		    !planner_encoding(event, planner->kind))
			continue;
		if (try_alone(planner, i)) {
			leave_out(planner, event, "finds no free counter", &planner->left_out);
		} else if (!counts(planner, i)) {
			leave_out(planner, event, "opens, but never counts", &planner->dead);
			event->flags |= EVENT_DEAD;
		} else {
			candidates |= BIT(i);
		}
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

/* NULL, or why the reference cannot be sampled on the current kind of core. */
static const char *try_reference(struct planner *planner)
{
	struct plan *plan = planner->plan;
	struct event *reference = &plan->events.items[PLAN_REFERENCE];

	if (!planner_encoding(reference, planner->kind))
		return "Some CPUs have no hardware counters";
	int refusal = try_alone(planner, PLAN_REFERENCE);

	/* Apple's PMU cannot count in guests. */
	if (refusal && reference->with_guests) {
		vec_each (event, &plan->events)
			event->with_guests = false;
		refusal = try_alone(planner, PLAN_REFERENCE);
	}
	if (refusal && refusal != EBUSY)
		return "The hardware counters cannot take samples";
	if (!refusal && counts(planner, PLAN_REFERENCE))
		return NULL;
	planner->placement->degraded = true;
	return refusal ? "Another program holds the hardware counters" : NEVER_FIRE;
}

static const char *plan_kind(struct planner *planner, struct core_sets *kind)
{
	struct plan *plan = planner->plan;
	int cpu = planner->constraints->starved_cpu;
	bool starved = cpuset_has(&kind->cpus, cpu);

	planner->kind = kind;
	planner->sets.count = 0;
	planner->site = (struct trial_site){ planner->perf };
	if (planner_uses_pmu(plan))
		trial_site_enter(&planner->site, planner->perf, kind->pmu,
				 starved ? cpu : cpuset_next(&kind->cpus, -1),
				 starved && !planner->perf->rights.whole_cpus);
	const char *failure = try_reference(planner);

	if (!failure)
		pack(planner, find_candidates(planner));
	trial_site_leave(&planner->site);
	kind->first_set = plan->set_count;
	kind->set_count = (unsigned)planner->sets.count;
	vec_each (set, &planner->sets)
		add_lanes(plan, *set | BIT(PLAN_REFERENCE), plan->set_count++);
	return failure;
}

static void forget_problems(struct planner *planner)
{
	strlist_deinit(&planner->split_ratios);
	strlist_deinit(&planner->left_out);
	strlist_deinit(&planner->dead);
}

/* NULL, or why some CPUs would go without the reference, and their tasks without a %CPU. */
static const char *plan_sets(struct planner *planner)
{
	const char *failure = NULL;

	planner->plan->set_count = 0;
	planner->plan->lanes.count = 0;
	forget_problems(planner);
	find_kinds(planner);
	for (unsigned i = 0; i < planner->placement->kind_count && !failure; i++)
		failure = plan_kind(planner, &planner->placement->kinds[i]);
	return failure;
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
	vec_each (event, &plan->events) {
		if (!(event->flags & EVENT_HARDWARE))
			continue;
		event->encoding_count = 0;
		event->flags |= EVENT_DEAD;
		free(event->problem);
		event->problem = str_format("is not collected. %s", reason);
	}
	planner_warn(plan, note);
}

static void note_list(struct plan *plan, const char *what, const struct strlist *names)
{
	AUTO_FREE char *list = strlist_join(names, ", ");

	if (names->count)
		strlist_format(&plan->notes, "%s: %s", what, list);
}

static void note_problems(struct planner *planner)
{
	struct plan *plan = planner->plan;
	unsigned sets_before = planner->constraints->sets_before_starving;
	bool taken = sets_before && plan->set_count > sets_before && planner_uses_pmu(plan);

	if (taken)
		strlist_add(
			&plan->notes,
			"Another program took a hardware counter, so the sets were planned again");
	if (planner->constraints->dead_precision && planner_uses_pmu(plan))
		strlist_add(&plan->notes, "Precise events miss samples here, so none is precise");
	note_list(plan, "Unknown, as they open but never count", &planner->dead);
	note_list(plan, "Not collected, for want of a free counter", &planner->left_out);
	note_list(plan, "Too many events for one set, so not measured together",
		  &planner->split_ratios);
	planner->placement->degraded |= taken || planner->dead.count || planner->left_out.count;
	vec_each (event, &plan->events)
		if (is_hardware(event))
			event->flags |= event->can_be_precise && event->precise >= NO_SKID
						? EVENT_PRECISE
						: EVENT_SKIDS;
}

/* The timer counts a guest's time, so the counters should too. But a precise event stops while a
 * guest runs, and then all must, or their ratios would be wrong. */
static void choose_modes(struct plan *plan, const struct plan_constraints *constraints,
			 bool add_precision)
{
	bool with_guests = constraints->guests;

	vec_each (event, &plan->events) {
		if (constraints->dead_precision)
			event->precise = 0;
		with_guests &= !event->precise;
	}
	vec_each (event, &plan->events) {
		event->with_guests = with_guests;
		if (add_precision && !with_guests && event->can_be_precise && !event->precise)
			event->precise = NO_SKID;
	}
}

/* Returns how many events and ratios found no room. */
static size_t make_plan(struct placement *placement, const struct plan *request,
			const struct plan_constraints *constraints, const struct perf_api *perf,
			bool add_precision)
{
	struct plan *plan = plan_copy_request(request);
	struct planner planner = { perf, constraints, placement, plan };

	placement->plan = plan;
	choose_modes(plan, constraints, add_precision);
	const char *failure =
		constraints->dead_pmu && planner_uses_pmu(plan) ? NEVER_FIRE : plan_sets(&planner);

	if (failure && planner_uses_pmu(plan)) {
		fall_back_on_timer(plan, failure);
		plan_sets(&planner);
	}
	plan_steady_lanes(&planner);
	note_problems(&planner);
	size_t without_room = planner.left_out.count + planner.split_ratios.count;

	forget_problems(&planner);
	vec_deinit(&planner.sets);
	return without_room;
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
	struct placement plain = *placement;
	/* A precise sample has the address of its cause, but the stack of the interrupt that comes
	 * later. If a call or a return lies between, they make a stack that never was. */
	bool add_precision = !constraints->dead_precision && request->stacks == STACKS_NONE;
	size_t without_room = make_plan(placement, request, constraints, perf, add_precision);

	/* Precise events fit on fewer counters. Precision that nobody asked for gives way. */
	if (without_room && added_precision(placement->plan, request)) {
		if (make_plan(&plain, request, constraints, perf, false) < without_room) {
			plan_unref(placement->plan);
			*placement = plain;
		} else {
			plan_unref(plain.plan);
		}
	}
	if (check_limits(placement->plan, err))
		return true;
	plan_unref(TAKE(placement->plan));
	return false;
}
