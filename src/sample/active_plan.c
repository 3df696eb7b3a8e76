#include "active_plan.h"

#include <string.h>

uint32_t sampling_scope_stack_bytes(const struct sampling_scope *scope, const struct plan *plan)
{
	return plan->stack_bytes ? plan->stack_bytes
				 : stack_sizes_get(scope->stack_sizes, plan->stacks);
}

bool active_plan_cpus_changed(const struct active_plan *active, const struct sampling_scope *scope)
{
	const struct evlist *evlist = active->evlist;
	struct placement found;

	return planner_find_cpus(&found, scope->perf, scope->cpus, NULL) &&
	       (evlist->broken ||
		memcmp(&found.online, &evlist->placement.online, sizeof found.online) != 0);
}

void active_plan_note_left_out(struct active_plan *active)
{
	static const char topic[] = " threads are not sampled";
	size_t count = active->attach.left_out;
	AUTO_FREE char *note =
		str_format("%zu%s: raise `ulimit -n`, or use -p or sudo", count, topic);

	evlist_set_note(active->evlist, topic, count ? note : NULL);
}

static void note_blind_spots(const struct active_plan *active, const struct sampling_scope *scope)
{
	const struct rights *rights = &scope->perf->rights;
	struct plan *plan = active->evlist->plan;

	if (rights->whole_cpus && kernel_hides_tasks(scope->perf->kernel))
		planner_warn(
			plan,
			"Partial view: tasks outside this pid namespace have no names; run samptop on the host");
	if (!rights->whole_cpus && !scope->target->pids.count)
		planner_warn(
			plan,
			rights->kernel_mode
				? "Other users' processes are hidden: run with sudo to see them"
				: "Other users' processes and the kernel are hidden: run with sudo to see them");
	else if (!rights->kernel_mode)
		planner_warn(plan,
			     "Time and events in the kernel are hidden: run with sudo to see them");
}

static bool open_events(struct active_plan *active, const struct active_plan *old,
			const struct sampling_scope *scope, struct error *err)
{
	evlist_preset_periods(active->evlist, active->calibrator.savs);
	if (scope->perf->rights.whole_cpus)
		return evlist_attach(active->evlist, -1, err);
	attach_init(&active->attach);
	attach_search(&active->attach, old->evlist ? &old->attach : NULL, scope->target,
		      scope->perf->kernel);
	return attach_found(&active->attach, active->evlist, err);
}

static void start_calibrator(struct active_plan *active, const struct active_plan *old,
			     const struct sampling_scope *scope)
{
	calibrator_init(&active->calibrator, active->evlist, scope->hz, scope->sparing);
	if (old->evlist)
		calibrator_inherit(&active->calibrator, active->evlist->plan, &old->calibrator,
				   old->evlist->plan);
}

bool active_plan_open(struct active_plan *active, const struct active_plan *old,
		      const struct sampling_scope *scope, const struct plan *request,
		      const struct plan_constraints *constraints, struct error *err)
{
	struct placement placement;

	*active = (struct active_plan){ 0 };
	async_close_delay(scope->perf->async_close);
	if (!calibrator_check_request(request, err) ||
	    !planner_find_cpus(&placement, scope->perf, scope->cpus, err) ||
	    !planner_place(&placement, request, constraints, scope->perf, err))
		return false;
	active->evlist = evlist_new(&placement, scope->perf,
				    sampling_scope_stack_bytes(scope, request), err);
	if (!active->evlist)
		return false;
	start_calibrator(active, old, scope);
	if (!open_events(active, old, scope, err)) {
		active_plan_deinit(active);
		return false;
	}
	active_plan_note_left_out(active);
	note_blind_spots(active, scope);
	return true;
}

bool active_plan_reopen(struct active_plan *active, const struct active_plan *old,
			const struct sampling_scope *scope, const struct calibrator *calibrator)
{
	const struct placement *placement = &old->evlist->placement;
	uint32_t stack_bytes = calibrator ? old->evlist->stack_bytes
					  : sampling_scope_stack_bytes(scope, placement->plan);

	plan_ref(placement->plan);
	*active = (struct active_plan){ evlist_new(placement, scope->perf, stack_bytes, NULL) };
	if (calibrator)
		active->calibrator = *calibrator;
	else if (active->evlist)
		start_calibrator(active, old, scope);
	if (active->evlist && open_events(active, old, scope, NULL))
		return true;
	active_plan_deinit(active);
	return false;
}

void active_plan_deinit(struct active_plan *active)
{
	evlist_free(TAKE(active->evlist));
	attach_deinit(&active->attach);
}
