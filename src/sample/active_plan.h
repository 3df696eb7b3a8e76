/* A plan being carried out: its open events, its SAVs, and the threads that it is attached to. */
#pragma once

#include "attach.h"
#include "audit.h"
#include "calibrator.h"
#include "samptop/os/cpuset.h"

struct active_plan {
	struct evlist *evlist;
	struct calibrator calibrator;
	/* Zeroed where whole CPUs are sampled. */
	struct attach_state attach;
	/* Zeroed where they are not. */
	struct audit audit;
};

/* What stays the same from one plan to the next. */
struct sampling_scope {
	const struct perf_api *perf;
	const struct target *target;
	/* NULL for all. */
	const struct cpuset *cpus;
	/* -F, or 0. */
	double hz;
	const struct stack_sizes *stack_sizes;
	bool sparing;
};

/* How much of the user stack a plan's samples should now copy. */
uint32_t sampling_scope_stack_bytes(const struct sampling_scope *scope, const struct plan *plan);

/* Plans `request` for the CPUs that are online, and opens its events, all still off. What `old`
 * has learnt carries over; it is zeroed before the first plan. */
bool active_plan_open(struct active_plan *active, const struct active_plan *old,
		      const struct sampling_scope *scope, const struct plan *request,
		      const struct plan_constraints *constraints, struct error *err);
/* Opens the events of `old` once more, with the SAVs of `calibrator`. Without one, they get the
 * copy of the stack that is now wanted, and rates that suit it. */
bool active_plan_reopen(struct active_plan *active, const struct active_plan *old,
			const struct sampling_scope *scope, const struct calibrator *calibrator);
/* Adds or withdraws the note that threads are left out. */
void active_plan_note_left_out(struct active_plan *active);
/* Takes a zeroed one too. */
void active_plan_deinit(struct active_plan *active);
/* Whether CPUs have come or gone since it was opened, and some are left to sample. */
bool active_plan_cpus_changed(const struct active_plan *active, const struct sampling_scope *scope);
