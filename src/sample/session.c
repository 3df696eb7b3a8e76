#include "session.h"

#include <string.h>

#include "account.h"
#include "samptop/base/clock.h"

/* Often enough that the resolver finds most tasks still alive. */
#define LOOK_NS (100 * NS_PER_MS)
#define LONGEST_REPAIR_PAUSE_NS (64 * NS_PER_S)
/* When the queue is this full, the resolver is falling behind. */
#define HIGH_LOAD 0.25
/* The ids of closed events that a rig may hold before it is built afresh. */
enum { SPENT_IDS = 65536 };

/* Where the first intervals end, so that a screen fills and SAVs settle at once. */
static const uint64_t warm_up_ends_ns[] = { 100 * NS_PER_MS, 250 * NS_PER_MS, 500 * NS_PER_MS,
					    NS_PER_S };

static uint64_t earlier(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns < b_ns ? a_ns : b_ns;
}

static uint64_t now(const struct session *session)
{
	return host_now(&session->host);
}

static uint64_t interval_start_ns(const struct session *session)
{
	return session->origin_ns + session->drain.interval->start_ns;
}

static void announce(struct session *session, enum record_type type)
{
	struct record_interval *record =
		record_queue_add(session->drain.queue, type, sizeof *record);

	record->interval = session->drain.interval;
}

/* An interval that follows one that ended early keeps the same due time. */
static void begin_interval(struct session *session, uint64_t start_ns)
{
	if (start_ns >= session->interval_due_ns) {
		session->interval_due_ns = start_ns + session->options.interval_ns;
		for (size_t i = 0; i < ARRAY_SIZE(warm_up_ends_ns); i++)
			if (session->warm_up_ns + warm_up_ends_ns[i] > start_ns)
				session->interval_due_ns =
					earlier(session->interval_due_ns,
						session->warm_up_ns + warm_up_ends_ns[i]);
	}
	session->drain.interval = account_open(session->setup.rig, session->setup.calibrator.savs,
					       start_ns - session->origin_ns);
	announce(session, RECORD_BEGIN);
}

/* Some virtual machines have counters that count, but never interrupt. */
static void check_reference(struct session *session, const struct interval *interval)
{
	const struct plan *plan = interval->plan;
	const struct event *reference = &plan->events.items[PLAN_REFERENCE];

	if (session->owed_samples < 0 || !(reference->flags & EVENT_HARDWARE) ||
	    reference->exclude_user)
		return;
	for (size_t i = 0; i < plan->lanes.count; i++) {
		if (plan->lanes.items[i].event == PLAN_REFERENCE &&
		    interval->lanes[i].taken + interval->lanes[i].lost) {
			session->owed_samples = -1;
			return;
		}
	}
	session->owed_samples += account_expected_samples(interval);
	/* Each CPU and set may hold an unfinished period. */
	session->constraints.dead_pmu =
		session->owed_samples > 50 + 2.0 * interval->cpu_count * plan->set_count;
}

/* Completes the interval, which stays ours until it is announced. */
static void complete_interval(struct session *session, uint64_t end_ns)
{
	struct kernel *kernel = session->host.kernel;
	struct interval *interval = session->drain.interval;

	drain_until(&session->drain, end_ns);
	account_read(session->setup.rig);
	interval->end_ns = end_ns - session->origin_ns;
	account_close(session->setup.rig, interval, session->origin_ns);
	interval->own_ns = kernel->ops->own_time(kernel) - session->own_ns;
	session->own_ns += interval->own_ns;
	check_reference(session, interval);
}

/* Ends the intervals that were due before `time_ns`, of which there are many if we were stopped. */
static void catch_up(struct session *session, uint64_t time_ns)
{
	while (session->interval_due_ns < time_ns) {
		uint64_t due_ns = session->interval_due_ns;

		complete_interval(session, due_ns);
		announce(session, RECORD_END);
		begin_interval(session, due_ns);
	}
}

/* Ends the interval now, and returns when that is. No interval is empty. */
static uint64_t end_interval(struct session *session)
{
	uint64_t end_ns = now(session);

	if (end_ns <= interval_start_ns(session))
		end_ns = interval_start_ns(session) + 1;
	catch_up(session, end_ns);
	complete_interval(session, end_ns);
	announce(session, RECORD_END);
	return end_ns;
}

/* What a rig did before it took over belongs to no interval. */
static void take_over(struct session *session, uint64_t start_ns, bool warm_up)
{
	struct rig *rig = session->setup.rig;

	vec_each (cpu, &rig->cpus)
		for (size_t i = 0; i < rig->groups.count; i++)
			cpu->duties[i].charged_ns = duty_total_ns(&cpu->duties[i], start_ns);
	session->drain.rig = rig;
	session->drain.since_ns = start_ns;
	session->drain.lost_track = false;
	if (warm_up)
		session->warm_up_ns = session->interval_due_ns = start_ns;
	begin_interval(session, start_ns);
	record_queue_flush(session->drain.queue);
}

/* The new rig starts before the old one ends, so that no record is missed. Only the counters
 * cannot serve both. */
static void replace_setup(struct session *session, const struct setup *next, bool warm_up)
{
	struct setup old = session->setup;

	if (planner_uses_pmu(old.rig->plan))
		rotation_halt(&session->rotation, old.rig);
	rotation_start(&session->rotation, next->rig);
	uint64_t time_ns = end_interval(session);

	session->setup = *next;
	take_over(session, time_ns, warm_up);
	setup_deinit(&old);
}

static bool replan(struct session *session, const struct plan *request, struct error *err)
{
	bool frees_counters = planner_uses_pmu(session->setup.rig->plan);
	struct setup next;

	if (frees_counters)
		rotation_halt(&session->rotation, session->setup.rig);
	if (setup_plan(&next, session, request, err)) {
		replace_setup(session, &next, true);
		return true;
	}
	if (frees_counters)
		rotation_start(&session->rotation, session->setup.rig);
	return false;
}

static bool cpus_changed(const struct session *session)
{
	const struct rig *rig = session->setup.rig;
	struct layout found;

	return setup_find_cpus(&found, &session->options, NULL) &&
	       (rig->broken ||
		memcmp(&found.online, &rig->layout.online, sizeof found.online) != 0);
}

/* Plans again if CPUs came or went, or if the counters don't do what the plan expects. */
static bool repair(struct session *session)
{
	const struct rig *rig = session->setup.rig;
	bool pmu = planner_uses_pmu(rig->plan), moved = cpus_changed(session);
	int starved_cpu = pmu ? account_starved_cpu(rig) : -1;
	uint64_t now_ns = now(session);

	if (!moved && starved_cpu < 0 && !(pmu && session->constraints.dead_pmu)) {
		if (now_ns > session->repair_due_ns + session->repair_pause_ns)
			session->repair_pause_ns = 0;
		return false;
	}
	if (now_ns < session->repair_due_ns)
		return false;
	if (starved_cpu >= 0)
		session->constraints.starved_cpu = starved_cpu;
	bool replanned = replan(session, session->request, NULL);

	/* Nobody watched the tasks on a CPU that is new. */
	session->drain.owes_rescan |= replanned && moved;
	if (!replanned || !moved) {
		session->repair_due_ns = now_ns + session->repair_pause_ns;
		session->repair_pause_ns =
			earlier(2 * session->repair_pause_ns + NS_PER_S, LONGEST_REPAIR_PAUSE_NS);
	}
	return replanned;
}

/* Without whole CPUs, a new SAV takes new events. So does doubt about which threads have some. */
static void tend_threads(struct session *session, const struct calibrator *wanted, bool retuned)
{
	struct setup *setup = &session->setup, next;

	if ((retuned || session->drain.lost_track ||
	     setup->rig->ids.count > setup->rig->fd_count + SPENT_IDS) &&
	    setup_reopen(&next, session, wanted)) {
		replace_setup(session, &next, false);
		return;
	}
	if (!retuned)
		setup->calibrator = *wanted;
	rig_release_dead(setup->rig);
	threads_search(&setup->threads, NULL, session->options.target, session->host.kernel);
	if (!setup->threads.found.count || session->drain.lost_track)
		return;
	/* The records up to here tell which of those found have inherited events. */
	uint64_t now_ns = now(session);

	catch_up(session, now_ns);
	drain_until(&session->drain, now_ns);
	threads_attach(&setup->threads, setup->rig, NULL);
}

/* Goes from one interval to the next, with new SAVs and a new plan where they are needed. */
static void turn_interval(struct session *session, uint64_t end_ns)
{
	struct setup *setup = &session->setup;
	bool warming_up = end_ns <= session->warm_up_ns + NS_PER_S;
	struct calibrator wanted = setup->calibrator;

	complete_interval(session, end_ns);
	bool retuned =
		calibrator_update(&wanted, setup->rig, session->drain.interval, end_ns, warming_up);

	if (session->host.rights.whole_cpus) {
		setup->calibrator = wanted;
		if (retuned)
			rig_retune(setup->rig, wanted.savs);
	}
	announce(session, RECORD_END);
	begin_interval(session, end_ns);
	record_queue_flush(session->drain.queue);
	if (!repair(session) && !session->host.rights.whole_cpus)
		tend_threads(session, &wanted, retuned);
}

/* Whether samples come faster than they are handled. With copied stacks a ring is soon full. */
static bool overloaded(struct session *session)
{
	bool overflowed = false, refused = session->drain.refused;

	session->drain.refused = false;
	vec_each (cpu, &session->setup.rig->cpus)
		overflowed |= cpu->overflowed;
	return refused || record_queue_load(session->drain.queue) > HIGH_LOAD ||
	       (overflowed && session->setup.rig->plan->stacks == STACKS_DWARF);
}

static void drain_rings(struct session *session, uint64_t now_ns)
{
	struct calibrator *calibrator = &session->setup.calibrator;

	if (now_ns > session->interval_due_ns + session->options.interval_ns)
		catch_up(session, now_ns - session->options.interval_ns);
	while (session->interval_due_ns <= now_ns)
		turn_interval(session, session->interval_due_ns);
	if (now_ns <= interval_start_ns(session))
		return;
	drain_until(&session->drain, now_ns);
	bool relieved = overloaded(session) && calibrator_relieve(calibrator, now_ns);

	if (relieved ||
	    calibrator_flooded(calibrator, session->setup.rig, now_ns - interval_start_ns(session)))
		turn_interval(session, now_ns);
}

static void tend_rings(struct session *session, bool filling, uint64_t now_ns)
{
	const struct target *target = session->options.target;
	enum urgency urgency = lookout_look(&session->lookout, session->setup.rig,
					    target->by_user || target->cgroup, now_ns);

	session->look_due_ns = now_ns + LOOK_NS;
	if (urgency != URGENCY_NONE || filling || now_ns >= session->interval_due_ns)
		drain_rings(session, now_ns);
	if (urgency == URGENCY_RESOLVE)
		record_queue_flush(session->drain.queue);
}

uint64_t session_due_ns(const struct session *session)
{
	return earlier(session->rotation.due_ns,
		       earlier(session->interval_due_ns, session->look_due_ns));
}

void session_work(struct session *session, bool ring_filling)
{
	uint64_t now_ns = now(session);

	if (ring_filling || now_ns >= earlier(session->interval_due_ns, session->look_due_ns))
		tend_rings(session, ring_filling, now_ns);
	if (now_ns >= session->rotation.due_ns)
		rotation_turn(&session->rotation, session->setup.rig);
}

bool session_change(struct session *session, struct plan *request, struct error *err)
{
	if (!replan(session, request, err)) {
		plan_unref(request);
		return false;
	}
	plan_unref(session->request);
	session->request = request;
	return true;
}

bool session_init(struct session *session, const struct sampler_options *options,
		  struct plan *request, struct record_queue *queue, struct error *err)
{
	static const struct target everything;
	struct setup first;

	session->options = *options;
	if (!options->target)
		session->options.target = &everything;
	if (!options->interval_ns || options->interval_ns > NS_PER_S)
		session->options.interval_ns = NS_PER_S;
	session->constraints = (struct constraints){ options->counters, .starved_cpu = -1 };
	session->request = request;
	session->rotation.rng.state = options->seed;
	session->drain.queue = queue;
	session->drain.threads = &session->setup.threads;
	host_init(&session->host, options->kernel, &options->rights);
	closer_init(&session->closer, &session->host);
	if (!options->rights.whole_cpus &&
	    !threads_check_target(session->options.target, &session->host, err))
		return false;
	if (!setup_plan(&first, session, request, err))
		return false;
	session->setup = first;
	return true;
}

void session_deinit(struct session *session)
{
	setup_deinit(&session->setup);
	closer_deinit(&session->closer);
	vec_deinit(&session->drain.heap);
	plan_unref(session->request);
}

void session_start(struct session *session)
{
	struct kernel *kernel = session->host.kernel;

	rotation_start(&session->rotation, session->setup.rig);
	session->own_ns = kernel->ops->own_time(kernel);
	session->origin_ns = now(session);
	session->look_due_ns = session->origin_ns + LOOK_NS;
	record_queue_add(session->drain.queue, RECORD_RESCAN, sizeof(struct record));
	take_over(session, session->origin_ns, true);
}

void session_stop(struct session *session)
{
	end_interval(session);
	record_queue_close(session->drain.queue);
	setup_deinit(&session->setup);
}
