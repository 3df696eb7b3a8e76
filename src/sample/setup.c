/* From a request to open events, with the notes on what they cannot see. */
#include <inttypes.h>

#include "session.h"

bool setup_find_cpus(struct layout *layout, const struct sampler_options *options,
		     struct error *err)
{
	*layout = (struct layout){ 0 };
	if (!cpuset_read_online(&layout->online, options->kernel->sys, err))
		return false;
	layout->cpus = layout->online;
	if (options->cpus)
		cpuset_intersect(&layout->cpus, options->cpus);
	return cpuset_count(&layout->cpus) || error_set(err, "none of the chosen CPUs is online");
}

static bool check_savs(const struct plan *request, struct error *err)
{
	vec_each (event, &request->events)
		if (event->flags & EVENT_TIMER && event->fixed_sav &&
		    event->fixed_sav < LEAST_TIMER_SAV)
			return error_usage(err,
					   "%s counts nanoseconds, and the kernel cannot keep up "
					   "with a SAV below %" PRIu64,
					   event->name, LEAST_TIMER_SAV);
	return true;
}

static void note_blind_spots(const struct setup *setup, const struct session *session)
{
	const struct rights *rights = &session->host.rights;
	struct plan *plan = setup->rig->plan;

	if (setup->threads.left_out) {
		AUTO_FREE char *note = str_format(
			"%zu threads are not sampled: raise `ulimit -n`, or use -p or sudo",
			setup->threads.left_out);

		planner_warn(plan, note);
	}
	if (rights->whole_cpus && kernel_hides_tasks(session->host.kernel))
		planner_warn(
			plan,
			"Partial view: tasks outside this pid namespace have no names; run samptop on the host");
	if (!rights->whole_cpus && !session->options.target->pids.count)
		planner_warn(
			plan,
			rights->kernel_mode
				? "Other users' processes are hidden: run with sudo to see them"
				: "Other users' processes and the kernel are hidden: run with sudo to see them");
	else if (!rights->kernel_mode)
		planner_warn(plan,
			     "Time and events in the kernel are hidden: run with sudo to see them");
}

static bool attach(struct setup *setup, struct session *session, struct error *err)
{
	rig_preset(setup->rig, setup->calibrator.savs);
	if (session->host.rights.whole_cpus)
		return rig_attach(setup->rig, -1, err);
	threads_init(&setup->threads);
	threads_search(&setup->threads, session->setup.rig ? &session->setup.threads : NULL,
		       session->options.target, session->host.kernel);
	return threads_attach(&setup->threads, setup->rig, err);
}

bool setup_plan(struct setup *setup, struct session *session, const struct plan *request,
		struct error *err)
{
	const struct setup *old = &session->setup;
	struct layout layout;

	*setup = (struct setup){ 0 };
	closer_hold_off(&session->closer);
	if (!check_savs(request, err) || !setup_find_cpus(&layout, &session->options, err) ||
	    !planner_lay_out(&layout, request, &session->constraints, &session->host, err))
		return false;
	setup->rig = rig_new(&layout, &session->host, &session->closer, err);
	if (!setup->rig)
		return false;
	calibrator_init(&setup->calibrator, setup->rig, session->options.hz);
	if (old->rig)
		calibrator_inherit(&setup->calibrator, setup->rig->plan, &old->calibrator,
				   old->rig->plan);
	if (!attach(setup, session, err)) {
		setup_deinit(setup);
		return false;
	}
	note_blind_spots(setup, session);
	return true;
}

bool setup_reopen(struct setup *setup, struct session *session, const struct calibrator *calibrator)
{
	const struct layout *layout = &session->setup.rig->layout;

	plan_ref(layout->plan);
	*setup = (struct setup){ .rig = rig_new(layout, &session->host, &session->closer, NULL),
				 .calibrator = *calibrator };
	if (setup->rig && attach(setup, session, NULL))
		return true;
	setup_deinit(setup);
	return false;
}

void setup_deinit(struct setup *setup)
{
	rig_free(TAKE(setup->rig));
	threads_deinit(&setup->threads);
}
