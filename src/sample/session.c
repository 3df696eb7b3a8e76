#include "session.h"

#include <string.h>
#include <sys/param.h>

#include "active_plan.h"
#include "drain.h"
#include "health.h"
#include "interval_stats.h"
#include "perf_group.h"
#include "rotation.h"
#include "samptop/base/clock.h"
#include "wakeup.h"

/* Often enough that the resolver finds most tasks still alive. */
#define CHECK_NS (100 * NS_PER_MS)
/* When the queue is this full, the resolver is falling behind. */
#define HIGH_LOAD 0.25
/* The ids of closed events that an evlist may hold before it is opened afresh. */
enum { MAX_STALE_IDS = 65536 };

/* Where the first intervals end, so that a screen fills and SAVs settle at once. */
static const uint64_t warm_up_ends_ns[] = { 100 * NS_PER_MS, 250 * NS_PER_MS, 500 * NS_PER_MS,
					    NS_PER_S };

struct sampler_session {
	struct perf_api perf;
	struct sampling_scope scope;
	struct plan *request;

	struct active_plan active;
	struct counter_health health;
	struct rotation rotation;
	struct wakeup wakeup;
	struct drain drain;
	/* The descriptor that ends session_run(), and then the rings. */
	VEC(struct pollfd) polled;

	uint64_t interval_ns;
	/* Time 0 of the run, and the time from which intervals were last short. */
	uint64_t origin_ns, warm_up_ns;
	/* When the interval ends at the latest, and when the rings are next checked. */
	uint64_t interval_due_ns, check_due_ns;
	/* A size of the stack's copy with which the events could not be opened. */
	uint32_t refused_stack_bytes;
	/* The CPU time that this process had taken when the interval began. */
	uint64_t own_ns;
	struct cpu_times cpu_times;
};

static uint64_t interval_start_ns(const struct sampler_session *session)
{
	return session->origin_ns + session->drain.interval->start_ns;
}

static void announce_as(struct sampler_session *session, enum record_type type, bool last)
{
	struct record_interval *record =
		record_queue_add(session->drain.queue, type, sizeof *record);

	record->interval = session->drain.interval;
	record->origin_ns = session->origin_ns;
	record->last = last;
}

static void announce(struct sampler_session *session, enum record_type type)
{
	announce_as(session, type, false);
}

/* An interval that follows one that ended early keeps the same due time. */
static void begin_interval(struct sampler_session *session, uint64_t start_ns)
{
	if (start_ns >= session->interval_due_ns) {
		session->interval_due_ns = start_ns + session->interval_ns;
		for (size_t i = 0; i < ARRAY_SIZE(warm_up_ends_ns); i++)
			if (session->warm_up_ns + warm_up_ends_ns[i] > start_ns)
				session->interval_due_ns =
					MIN(session->interval_due_ns,
					    session->warm_up_ns + warm_up_ends_ns[i]);
	}
	if (session->perf.rights.whole_cpus)
		audit_update_notes(&session->active.audit, session->active.evlist);
	else
		active_plan_note_left_out(&session->active);
	session->drain.interval =
		interval_stats_begin(session->active.evlist, session->active.calibrator.savs,
				     start_ns - session->origin_ns);
	announce(session, RECORD_BEGIN);
}

/* The kernel's sums go back when a CPU goes offline, or the machine moves to another host. */
static void add_steal(struct sampler_session *session, struct interval *interval)
{
	struct cpu_times before = session->cpu_times, now = kernel_cpu_times(session->perf.kernel);

	session->cpu_times = now;
	if (!before.busy_ns || now.busy_ns < before.busy_ns || now.stolen_ns < before.stolen_ns)
		return;
	interval->stolen_ns = MIN(now.stolen_ns - before.stolen_ns,
				  (interval->end_ns - interval->start_ns) * interval->cpu_count);
	interval->unstolen_ns = now.busy_ns - before.busy_ns;
}

/* Completes the interval, which stays ours until it is announced. */
static void complete_interval(struct sampler_session *session, uint64_t end_ns)
{
	struct kernel *kernel = session->perf.kernel;
	struct interval *interval = session->drain.interval;

	drain_until(&session->drain, end_ns);
	interval->end_ns = end_ns - session->origin_ns;
	interval_stats_finish(session->active.evlist, interval, session->origin_ns);
	interval->own_ns = kernel->ops->own_time(kernel) - session->own_ns;
	session->own_ns += interval->own_ns;
	add_steal(session, interval);
	if (session->perf.rights.whole_cpus)
		audit_interval(&session->active.audit, session->active.evlist, end_ns);
	health_note_interval(&session->health, &session->active, interval);
}

/* Ends the intervals that were due before `time_ns`, of which there are many if we were stopped. */
static void catch_up(struct sampler_session *session, uint64_t time_ns)
{
	while (session->interval_due_ns < time_ns) {
		uint64_t due_ns = session->interval_due_ns;

		complete_interval(session, due_ns);
		announce(session, RECORD_END);
		begin_interval(session, due_ns);
	}
}

/* Ends the interval now, and returns when that is. No interval is empty. */
static uint64_t end_interval(struct sampler_session *session, bool last)
{
	uint64_t end_ns = perf_now(&session->perf);

	if (end_ns <= interval_start_ns(session))
		end_ns = interval_start_ns(session) + 1;
	catch_up(session, end_ns);
	complete_interval(session, end_ns);
	announce_as(session, RECORD_END, last);
	return end_ns;
}

/* What a new evlist did before `start_ns` belongs to no interval. */
static void begin_plan(struct sampler_session *session, uint64_t start_ns, bool warm_up)
{
	struct evlist *evlist = session->active.evlist;

	vec_each (cpu, &evlist->cpus)
		for (size_t i = 0; i < evlist->groups.count; i++)
			cpu->clocks[i].accounted_ns =
				group_clock_total_ns(&cpu->clocks[i], start_ns);
	session->drain.evlist = evlist;
	session->drain.since_ns = start_ns;
	session->drain.lost_tasks = false;
	if (warm_up)
		session->warm_up_ns = session->interval_due_ns = start_ns;
	begin_interval(session, start_ns);
	record_queue_flush(session->drain.queue);
}

/* The new events start before the old ones end, so that no record is missed. Only the counters
 * cannot serve both. */
static void switch_plan(struct sampler_session *session, const struct active_plan *next,
			bool warm_up)
{
	struct active_plan old = session->active;

	if (planner_uses_pmu(old.evlist->plan))
		rotation_stop(&session->rotation, old.evlist);
	rotation_start(&session->rotation, next->evlist);
	uint64_t time_ns = end_interval(session, false);

	session->active = *next;
	begin_plan(session, time_ns, warm_up);
	active_plan_deinit(&old);
}

static bool same_lanes(const struct plan *a, const struct plan *b)
{
	return a->lanes.count == b->lanes.count &&
	       memcmp(a->lanes.items, b->lanes.items, a->lanes.count * sizeof *a->lanes.items) == 0;
}

/* With `if_different`, a plan that would collect the same is not worth the change. */
static bool replan(struct sampler_session *session, const struct plan *request, bool if_different,
		   struct error *err)
{
	bool frees_counters = planner_uses_pmu(session->active.evlist->plan);
	struct active_plan next;

	if (frees_counters)
		rotation_stop(&session->rotation, session->active.evlist);
	if (active_plan_open(&next, &session->active, &session->scope, request,
			     &session->health.constraints, err)) {
		if (!if_different || !same_lanes(next.evlist->plan, session->active.evlist->plan)) {
			session->health.outdated = false;
			switch_plan(session, &next, true);
			return true;
		}
		active_plan_deinit(&next);
	}
	if (frees_counters)
		rotation_start(&session->rotation, session->active.evlist);
	return false;
}

/* Plans again if CPUs came or went, or if the counters don't do what the plan expects. */
static bool replan_if_needed(struct sampler_session *session)
{
	bool cpus_changed = active_plan_cpus_changed(&session->active, &session->scope);
	uint64_t now_ns = perf_now(&session->perf);

	if (!health_wants_new_plan(&session->health, session->active.evlist, cpus_changed, now_ns))
		return health_wants_recheck(&session->health, session->active.evlist, now_ns) &&
		       replan(session, session->request, true, NULL);
	bool replanned = replan(session, session->request, false, NULL);

	/* Nobody tracked the tasks on a CPU that is new. */
	if (replanned && cpus_changed)
		session->drain.needs_rescan = true;
	else
		health_delay_retry(&session->health, now_ns);
	return replanned;
}

/* Without whole CPUs, a new SAV takes new events. So does doubt about which threads have some. */
static void update_threads(struct sampler_session *session, const struct calibrator *wanted,
			   bool savs_changed)
{
	struct active_plan *active = &session->active, next;

	if ((savs_changed || session->drain.lost_tasks ||
	     active->evlist->ids.count > active->evlist->fd_count + MAX_STALE_IDS) &&
	    active_plan_reopen(&next, active, &session->scope, wanted)) {
		switch_plan(session, &next, false);
		return;
	}
	if (!savs_changed)
		active->calibrator = *wanted;
	evlist_release_dead(active->evlist);
	attach_search(&active->attach, NULL, session->scope.target, session->perf.kernel);
	if (!active->attach.found.count || session->drain.lost_tasks)
		return;
	/* The records up to here tell which of those found have inherited events. */
	uint64_t now_ns = perf_now(&session->perf);

	catch_up(session, now_ns);
	drain_until(&session->drain, now_ns);
	attach_found(&active->attach, active->evlist, NULL);
}

/* Goes from one interval to the next, with new SAVs and a new plan where they are needed. */
static void next_interval(struct sampler_session *session, uint64_t end_ns)
{
	struct active_plan *active = &session->active;
	bool warming_up = end_ns <= session->warm_up_ns + NS_PER_S;
	struct calibrator wanted = active->calibrator;

	complete_interval(session, end_ns);
	bool savs_changed = calibrator_update(&wanted, active->evlist, session->drain.interval,
					      end_ns, warming_up);

	if (session->perf.rights.whole_cpus) {
		active->calibrator = wanted;
		if (savs_changed)
			perf_group_set_periods(active->evlist, wanted.savs);
	}
	announce(session, RECORD_END);
	begin_interval(session, end_ns);
	record_queue_flush(session->drain.queue);
	if (!replan_if_needed(session) && !session->perf.rights.whole_cpus)
		update_threads(session, &wanted, savs_changed);
}

/* Whether samples come faster than they are handled. With copied stacks a ring is soon full. */
static bool overloaded(struct sampler_session *session)
{
	bool overflowed = false, refused = session->drain.refused;

	session->drain.refused = false;
	vec_each (cpu, &session->active.evlist->cpus)
		overflowed |= cpu->overflowed;
	return refused || record_queue_load(session->drain.queue) > HIGH_LOAD ||
	       (overflowed && evlist_copies_much(session->active.evlist));
}

static void drain_rings(struct sampler_session *session, uint64_t now_ns)
{
	struct calibrator *calibrator = &session->active.calibrator;

	if (now_ns > session->interval_due_ns + session->interval_ns)
		catch_up(session, now_ns - session->interval_ns);
	while (session->interval_due_ns <= now_ns)
		next_interval(session, session->interval_due_ns);
	if (now_ns <= interval_start_ns(session))
		return;
	drain_until(&session->drain, now_ns);
	bool backed_off = overloaded(session) && calibrator_back_off(calibrator, now_ns);

	if (backed_off || calibrator_flooded(calibrator, session->active.evlist,
					     now_ns - interval_start_ns(session)))
		next_interval(session, now_ns);
}

/* The size of the copy cannot be changed in open events. */
static void resize_stack_copy(struct sampler_session *session)
{
	struct active_plan *active = &session->active, next;
	uint32_t bytes = sampling_scope_stack_bytes(&session->scope, active->evlist->plan);

	if (bytes == active->evlist->stack_bytes || bytes == session->refused_stack_bytes)
		return;
	if (active_plan_reopen(&next, active, &session->scope, NULL))
		switch_plan(session, &next, false);
	else
		session->refused_stack_bytes = bytes;
}

static void check_rings(struct sampler_session *session, bool filling, uint64_t now_ns)
{
	const struct target *target = session->scope.target;
	enum wakeup_need need = wakeup_check(&session->wakeup, session->active.evlist,
					     target->by_user || target->cgroup, now_ns);

	if (stack_sizes_serve_runtime(session->scope.stack_sizes))
		need = WAKEUP_RESOLVE;
	session->check_due_ns = now_ns + CHECK_NS;
	if (need != WAKEUP_NONE || filling || now_ns >= session->interval_due_ns)
		drain_rings(session, now_ns);
	if (need == WAKEUP_RESOLVE)
		record_queue_flush(session->drain.queue);
	resize_stack_copy(session);
}

/* Sleeps until there is work, and returns whether a ring is filling up. */
static bool sleep_until_due(struct sampler_session *session, int wake_fd)
{
	struct kernel *kernel = session->perf.kernel;
	struct evlist *evlist = session->active.evlist;
	uint64_t due_ns = MIN(session->interval_due_ns, session->check_due_ns);
	bool filling = false;

	session->polled.count = 0;
	vec_push(&session->polled, (struct pollfd){ wake_fd, POLLIN });
	vec_each (cpu, &evlist->cpus)
		vec_push(&session->polled,
			 (struct pollfd){ cpu->hung_up ? -1 : cpu->ring.fd, POLLIN });
	kernel->ops->wait(kernel, session->polled.items, session->polled.count,
			  MIN(due_ns, session->rotation.due_ns));
	for (size_t i = 0; i < evlist->cpus.count; i++) {
		int events = session->polled.items[i + 1].revents;

		filling |= events & POLLIN;
		if (events & ~POLLIN)
			evlist->broken = evlist->cpus.items[i].hung_up = true;
	}
	return filling;
}

void session_run(struct sampler_session *session, int wake_fd)
{
	do {
		bool filling = sleep_until_due(session, wake_fd);
		uint64_t now_ns = perf_now(&session->perf);

		if (filling || now_ns >= MIN(session->interval_due_ns, session->check_due_ns))
			check_rings(session, filling, now_ns);
		if (now_ns >= session->rotation.due_ns)
			rotation_turn(&session->rotation, session->active.evlist);
	} while (!session->polled.items[0].revents);
}

bool session_change(struct sampler_session *session, struct plan *request, struct error *err)
{
	unsigned sets_before = session->health.constraints.sets_before_starving;

	/* Other events need another number of sets anyway. */
	session->health.constraints.sets_before_starving = 0;
	if (!replan(session, request, false, err)) {
		session->health.constraints.sets_before_starving = sets_before;
		plan_unref(request);
		return false;
	}
	plan_unref(session->request);
	session->request = request;
	return true;
}

struct sampler_session *session_new(const struct sampler_options *options, struct plan *request,
				    struct record_queue *queue, struct error *err)
{
	static const struct target everything;
	const struct target *target = options->target ? options->target : &everything;
	struct sampler_session *session = mem_new(1, sizeof *session);
	struct active_plan first;

	perf_api_init(&session->perf, options->kernel, &options->rights);
	session->scope = (struct sampling_scope){ &session->perf,       target,
						  options->cpus,        options->hz,
						  options->stack_sizes, options->sparing };
	session->request = request;
	health_init(&session->health, &session->perf, options->counters);
	session->rotation.rng.state = options->seed;
	session->drain.queue = queue;
	session->drain.attach = &session->active.attach;
	session->interval_ns =
		options->interval_ns ? MIN(options->interval_ns, NS_PER_S) : NS_PER_S;
	if ((!options->rights.whole_cpus && !options->allow_protected &&
	     !attach_check_target(target, &session->perf, err)) ||
	    !active_plan_open(&first, &session->active, &session->scope, request,
			      &session->health.constraints, err)) {
		session_free(session);
		return NULL;
	}
	session->active = first;
	return session;
}

void session_free(struct sampler_session *session)
{
	if (!session)
		return;
	active_plan_deinit(&session->active);
	perf_api_deinit(&session->perf);
	vec_deinit(&session->drain.heap);
	vec_deinit(&session->polled);
	plan_unref(session->request);
	free(session);
}

void session_start(struct sampler_session *session)
{
	struct kernel *kernel = session->perf.kernel;

	rotation_start(&session->rotation, session->active.evlist);
	session->own_ns = kernel->ops->own_time(kernel);
	session->cpu_times = kernel_cpu_times(kernel);
	session->origin_ns = perf_now(&session->perf);
	session->check_due_ns = session->origin_ns + CHECK_NS;
	record_queue_add(session->drain.queue, RECORD_RESCAN, sizeof(struct record));
	begin_plan(session, session->origin_ns, true);
}

/* The audit takes two readings to find that samples are missing, and its note goes into the
 * interval after. So a run ends with two readings, and with one more interval if they have news. */
static void finish_audit(struct sampler_session *session)
{
	struct active_plan *active = &session->active;

	for (int reading = 0; reading < 2; reading++) {
		uint64_t now_ns = perf_now(&session->perf);

		catch_up(session, now_ns);
		drain_until(&session->drain, now_ns);
		perf_group_read_counts(active->evlist);
		audit_interval(&active->audit, active->evlist, now_ns);
	}
	audit_update_notes(&active->audit, active->evlist);
	if (active->evlist->plan != session->drain.interval->plan)
		begin_interval(session, end_interval(session, false));
}

void session_stop(struct sampler_session *session)
{
	if (session->perf.rights.whole_cpus)
		finish_audit(session);
	end_interval(session, true);
	record_queue_close(session->drain.queue);
	active_plan_deinit(&session->active);
}
