#include "totals.h"

#include <math.h>
#include <sys/param.h>

#include "not_sampled.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"

/* By so much a timer's samples fall short, between the turns of sets and at the run's ends. */
#define TIMER_TOLERANCE 0.01
/* Cores differ in speed, and sets in what they see. Samples of whole CPUs miss nothing. */
#define ROUGH_TOLERANCE 0.3
#define ANY_TOLERANCE 100.0
#define LEAST_COVERAGE 0.001
#define USUAL_NS_PER_CYCLE 0.4
/* What is left of an interval's timer and cycles after the next. */
#define MEMORY 0.9
/* The share of its page faults that a short task may take in the kernel. */
#define KERNEL_FAULT_SHARE 0.3
/* With a smaller share of a CPU's samples lost, its tasks are all known. */
#define HEAVY_LOSS 0.1

enum { NO_MEASURE = MEASURE_COUNT };

/* The samples of one ledger. */
struct ledger_sums {
	struct measure_sums {
		/* Events: as taken, with losses allowed for, and with the turns of other sets. */
		double raw, sampled, scaled;
		/* Once it is settled. */
		uint32_t account;
		bool has_total;
		uint64_t total;
	} measures[MEASURE_COUNT];
	bool losing;
};

/* The work on one interval. */
struct settling {
	struct totals *totals;
	struct interval *interval;
	uint64_t start_ns, end_ns;
	bool last, lossy;
	/* The plan's: each lane's measure, and each measure's first lane or -1. */
	uint8_t measures[PLAN_MAX_LANES];
	int lanes[MEASURE_COUNT];
	VEC(struct ledger_sums) sums;
	struct not_sampled added;
	/* The one that most probably has the processes that no record told of. */
	struct process_ledgers *catch_all;
};

/* One ledger, and whose it is. */
struct ledger_owner {
	struct process_ledgers *process;
	struct ledger *ledger;
	enum account_scope scope;
	/* 0 unless it is of one thread. */
	uint32_t tid;
	/* Its total can be gone by, and it is the last time. */
	bool trusted, last;
	/* For how long its tasks may have run, and how many of them ended unseen. */
	double lifetime_ns;
	unsigned ended;
	/* May be NULL. */
	const struct remainders *remainders;
};

static unsigned measure_of_lane(const struct plan *plan, struct lane lane)
{
	static const char *const names[MEASURE_COUNT] = {
		[MEASURE_CPU_CLOCK] = "cpu-clock",       [MEASURE_TASK_CLOCK] = "task-clock",
		[MEASURE_FAULTS] = "page-faults",        [MEASURE_MINOR_FAULTS] = "minor-faults",
		[MEASURE_MAJOR_FAULTS] = "major-faults",
	};
	const struct event *event = &plan->events.items[lane.event];

	if (lane_takes_turns(lane) && event->flags & EVENT_TIMER)
		return NO_MEASURE;
	if (lane.event == PLAN_REFERENCE && event->flags & EVENT_HARDWARE)
		return MEASURE_CYCLES;
	each_measure(measure) if (names[measure] &&
				  event_same_name(event->name, names[measure])) return measure;
	return NO_MEASURE;
}

static void find_measures(struct settling *settling)
{
	const struct plan *plan = settling->interval->plan;

	each_measure(measure) settling->lanes[measure] = -1;
	for (size_t lane = plan->lanes.count; lane--;) {
		settling->measures[lane] = (uint8_t)measure_of_lane(plan, plan->lanes.items[lane]);
		if (settling->measures[lane] != NO_MEASURE)
			settling->lanes[settling->measures[lane]] = (int)lane;
	}
}

static bool has_heavy_loss(const struct interval *interval)
{
	vec_each (loss, &interval->losses)
		if (interval->lanes[loss->lane].lost &&
		    (double)loss->missed > HEAVY_LOSS * (double)loss->taken)
			return true;
	return false;
}

static const struct task *task_of(const struct settling *settling, size_t cell)
{
	return names_task(settling->interval->names, settling->interval->cells[cell].task);
}

static void note_sampled(struct settling *settling)
{
	uint32_t last_pid = 0;

	for (size_t i = 0; i < settling->interval->cell_count; i++) {
		uint32_t pid = task_of(settling, i)->pid;

		if (pid == last_pid ||
		    settling->measures[settling->interval->cells[i].lane] == NO_MEASURE)
			continue;
		struct process_ledgers *process = ledgers_get(&settling->totals->ledgers, pid);

		if (process)
			process->sampled = true;
		last_pid = pid;
	}
}

static double open_time_ns(const struct ledger *ledger)
{
	const struct balance *balance = &ledger->balances[MEASURE_CPU_CLOCK];

	return ledger->has_time ? balance->total - balance->credited : 0;
}

static bool has_open_faults(const struct ledger *ledger)
{
	const struct balance *balance = &ledger->balances[MEASURE_FAULTS];

	return ledger->has_faults && balance->total > balance->credited;
}

static struct process_ledgers *find_catch_all(const struct ledgers *ledgers)
{
	struct process_ledgers *most = NULL;

	for (uint32_t i = 0; i < ledgers->processes.count; i++) {
		struct process_ledgers *process = ledgers_at(ledgers, i);

		if (process->watched && !process->gone_ns &&
		    open_time_ns(&process->children) > (most ? open_time_ns(&most->children) : 0))
			most = process;
	}
	return most;
}

/* Where a task's time and its faults are, or NULL. */
struct task_ledgers {
	struct ledger *time, *faults;
};

static struct task_ledgers find_ledgers(const struct settling *settling, const struct task *task)
{
	const struct ledgers *ledgers = &settling->totals->ledgers;
	struct process_ledgers *process = ledgers_find(ledgers, task->pid);
	struct process_ledgers *heir = process && process->gone_ns ? ledgers_heir(ledgers, process)
				       : !process && task->pid     ? settling->catch_all
								   : NULL;

	if (heir)
		return (struct task_ledgers){ &heir->children, &heir->children };
	if (!process)
		return (struct task_ledgers){ 0 };
	struct ledger *thread =
		ledgers_of_thread(process, task->tid, (settling->start_ns + settling->end_ns) / 2);

	if (!thread && process->threaded)
		name_vote_add(&process->thread_names,
			      names_string(settling->interval->names, task->thread));
	return (struct task_ledgers){ thread ? thread : &process->own, &process->own };
}

static struct ledger_sums *sums_of(struct settling *settling, struct ledger *ledger)
{
	if (!ledger->sums) {
		vec_push(&settling->sums, (struct ledger_sums){ 0 });
		ledger->sums = (uint32_t)settling->sums.count;
	}
	return &settling->sums.items[ledger->sums - 1];
}

/* Until the accounts are made, a cell has the number of its sums in their place. */
static void add_up_cells(struct settling *settling)
{
	struct interval *interval = settling->interval;
	struct totals *totals = settling->totals;
	struct task_ledgers found = { 0 };
	uint32_t last_task = 0;

	totals->cycles *= MEMORY;
	totals->timer_ns *= MEMORY;
	for (size_t i = 0; i < interval->cell_count; i++) {
		struct cell *cell = &interval->cells[i];
		unsigned measure = settling->measures[cell->lane];

		if (measure == NO_MEASURE)
			continue;
		if (cell->task != last_task)
			found = find_ledgers(settling, task_of(settling, i));
		last_task = cell->task;
		struct ledger *ledger = measure_is_time(measure) ? found.time : found.faults;
		double events = (double)cell_events(interval, cell);
		double loss = interval_loss_factor(interval, cell);

		totals->cycles += measure == MEASURE_CYCLES ? events : 0;
		totals->timer_ns += measure == MEASURE_CPU_CLOCK ? events : 0;
		if (!ledger)
			continue;
		struct ledger_sums *sums = sums_of(settling, ledger);

		sums->measures[measure].raw += events;
		sums->measures[measure].sampled += events * loss;
		if (lane_takes_turns(interval->plan->lanes.items[cell->lane]))
			events /= fmax(interval_coverage(interval, cell->cpu, cell->lane),
				       LEAST_COVERAGE);
		sums->measures[measure].scaled += events * loss;
		sums->losing |= loss > 1 + HEAVY_LOSS;
		cell->account = ledger->sums;
	}
}

static bool name_task(const struct settling *settling, struct task_id id, uint32_t *task)
{
	return settling->totals->name_task(settling->totals->context, id, task);
}

/* Stands for some threads of a process. */
static bool name_threads(const struct settling *settling, uint32_t pid, const char *name,
			 uint32_t *task)
{
	struct names *names = settling->interval->names;

	if (!name_task(settling, (struct task_id){ pid, pid }, task))
		return false;
	struct task some = *names_task(names, *task);
	AUTO_FREE char *made = str_format("[threads of %s]", names_string(names, some.process));

	some.tid = 0;
	some.thread = names_add_string(names, name ? name : made);
	*task = names_add_task(names, &some);
	return true;
}

static bool name_children(const struct settling *settling, const struct process_ledgers *parent,
			  uint32_t *task)
{
	struct names *names = settling->interval->names;
	const char *name = name_vote_winner(&parent->ended.names);

	if (!name_task(settling, (struct task_id){ parent->pid, parent->pid }, task))
		return false;
	struct task some = *names_task(names, *task);
	AUTO_FREE char *made = str_format("[children of %s]", names_string(names, some.process));

	some.pid = some.tid = 0;
	some.process = some.thread = names_add_string(names, name ? name : made);
	*task = names_add_task(names, &some);
	return true;
}

static bool name_remainder(const struct settling *settling, struct task_id id, uint32_t *task)
{
	return id.tid ? name_task(settling, id, task) : name_threads(settling, id.pid, NULL, task);
}

static bool name_owner(const struct settling *settling, const struct ledger_owner *owner,
		       uint32_t *task)
{
	const struct process_ledgers *process = owner->process;

	if (owner->tid)
		return name_task(settling, (struct task_id){ process->pid, owner->tid }, task);
	if (owner->ledger == &process->own)
		return name_threads(settling, process->pid,
				    name_vote_winner(&process->thread_names), task);
	if (owner->scope == ACCOUNT_CHILDREN)
		return name_children(settling, process, task);
	const struct process_ledgers *child =
		ledgers_find(&settling->totals->ledgers, process->ended.first_pid);

	if (child && child->threaded)
		return name_threads(settling, child->pid, name_vote_winner(&child->thread_names),
				    task);
	return child && name_task(settling, (struct task_id){ child->pid, child->pid }, task);
}

static void add_cell(struct settling *settling, enum measure measure, uint32_t task,
		     uint32_t account)
{
	not_sampled_add(&settling->added, (struct cell){ .task = task,
							 .cpu = CPU_NONE,
							 .lane = (uint16_t)settling->lanes[measure],
							 .account = account });
}

/* Tasks that have just ended are taken to have gone on as before. Returns what is left. */
static uint64_t add_remainders(struct settling *settling, const struct ledger_owner *owner,
			       enum measure measure, struct account account)
{
	uint64_t left = account.not_sampled;
	double expected = 0;
	uint32_t task;

	vec_each (remainder, owner->remainders)
		expected += remainder->expected[measure];
	if (expected <= 0)
		return left;
	double scale = (double)left / expected;

	if (owner->remainders->others || owner->ledger == &owner->process->own)
		scale = fmin(scale, 1);
	vec_each (remainder, owner->remainders) {
		account.not_sampled =
			MIN((uint64_t)ceil(scale * remainder->expected[measure]), left);
		left -= account.not_sampled;
		if (account.not_sampled && name_remainder(settling, remainder->task, &task))
			add_cell(settling, measure, task,
				 interval_add_account(settling->interval, &account));
	}
	return left;
}

static void add_not_sampled(struct settling *settling, const struct ledger_owner *owner,
			    enum measure measure, struct account account, uint32_t number)
{
	uint64_t left = owner->remainders ? add_remainders(settling, owner, measure, account)
					  : account.not_sampled;
	uint32_t task;

	if ((!left && account.scope != ACCOUNT_OPEN) || !name_owner(settling, owner, &task))
		return;
	if (!number || left != account.not_sampled) {
		account.not_sampled = left;
		number = interval_add_account(settling->interval, &account);
	}
	add_cell(settling, measure, task, number);
}

static struct ledger_samples samples_of(const struct settling *settling,
					const struct ledger_owner *owner, enum measure measure,
					const struct measure_sums *sums)
{
	const struct totals *totals = settling->totals;
	bool cycles = measure == MEASURE_CYCLES;
	double unit = !cycles ? 1
		      : totals->timer_ns > 0 && totals->cycles > 0
			      ? totals->timer_ns / totals->cycles
			      : USUAL_NS_PER_CYCLE;
	const struct interval *interval = settling->interval;
	unsigned cpus = interval->cpu_count, lane = (unsigned)settling->lanes[measure];
	bool turns = lane_takes_turns(interval->plan->lanes.items[lane]);
	double if_rough = totals->options.per_task ? ROUGH_TOLERANCE : ANY_TOLERANCE;
	double scale = sums->sampled > 0 ? sums->scaled / sums->sampled
		       : turns           ? interval->plan->set_count
					 : 1;

	return (struct ledger_samples){
		.start_ns = settling->start_ns,
		.end_ns = settling->end_ns,
		.raw = cycles ? 0 : sums->raw,
		.sampled = unit * sums->scaled,
		.per_sample = unit * scale * (double)interval->lanes[lane].sav,
		.tolerance = cycles || turns            ? if_rough
			     : measure_is_time(measure) ? TIMER_TOLERANCE
							: 0,
		.most_cpus = owner->tid ? 1
			     : owner->ledger == &owner->process->own
				     ? MIN(cpus, owner->process->thread_count)
				     : cpus,
		.last = owner->last,
		.some_lost = interval->lanes[lane].lost > 0,
	};
}

/* Each task begins each period afresh, and the kernel is not sampled. */
static double most_missed(const struct ledger_owner *owner, enum measure measure,
			  const struct ledger_samples *samples)
{
	if (measure_is_time(measure))
		return fmax(owner->lifetime_ns - samples->sampled, 0);
	return owner->ended * (samples->per_sample - 1) + KERNEL_FAULT_SHARE * samples->sampled;
}

/* Rounds up to a few bits, which compress well. */
static uint64_t rough(double doubt)
{
	int exponent;
	double fraction = frexp(doubt, &exponent);

	return (uint64_t)ceil(ldexp(ceil(fraction * 8) / 8, exponent));
}

static void settle_measure(struct settling *settling, const struct ledger_owner *owner,
			   enum measure measure, struct measure_sums *sums)
{
	const struct totals_options *options = &settling->totals->options;
	struct ledger_samples samples = samples_of(settling, owner, measure, sums);
	struct account account = { .sampled = (uint64_t)llround(sums->sampled),
				   .converts = measure == MEASURE_CYCLES };
	struct settlement settlement = { 0 };

	if (owner->trusted)
		settlement = ledger_settle(owner->ledger, measure, &samples);
	else
		ledger_write_off(owner->ledger, measure, samples.sampled);
	if (settlement.known && !options->some_cpus) {
		account.scope = owner->scope;
		account.placed = (uint64_t)llround(settlement.placed);
		account.not_sampled = (uint64_t)llround(settlement.not_sampled);
		account.doubt = rough(settlement.doubt);
		account.start_doubt = rough(settlement.start_doubt);
		account.end_doubt = rough(settlement.end_doubt);
	} else if (options->per_task) {
		account.doubt =
			(uint64_t)(settlement.known ? settlement.not_sampled
						    : most_missed(owner, measure, &samples));
	}
	sums->has_total = account.scope != ACCOUNT_OPEN;
	sums->total = account.placed + account.not_sampled;
	if (account.sampled && (account.scope != ACCOUNT_OPEN || account.doubt))
		sums->account = interval_add_account(settling->interval, &account);
	if (account.not_sampled ||
	    (!settlement.known && !account.sampled && account.doubt && owner->ended))
		add_not_sampled(settling, owner, measure, account, sums->account);
}

static void settle(struct settling *settling, const struct ledger_owner *owner)
{
	struct ledger *ledger = owner->ledger;

	if (!ledger->has_time && !ledger->sums && !owner->ended)
		return;
	struct ledger_sums *sums = sums_of(settling, ledger);

	ledger->losing = settling->lossy && (ledger->losing || sums->losing);
	each_measure(measure)
	{
		if (settling->lanes[measure] < 0)
			ledger_write_off(ledger, measure, 0);
		else
			settle_measure(settling, owner, measure, &sums->measures[measure]);
	}
}

static void settle_own(struct settling *settling, struct process_ledgers *process)
{
	const struct ledgers *ledgers = &settling->totals->ledgers;
	uint64_t from_ns = MAX(settling->start_ns, process->own.since_ns);
	uint64_t to_ns = MIN(settling->end_ns, process->exit_ns ? process->exit_ns : UINT64_MAX);
	struct ledger_owner owner = {
		.process = process,
		.scope = ACCOUNT_THREAD,
		.trusted = !process->gone_ns,
		.last = settling->last,
		.lifetime_ns = (double)(to_ns - MIN(to_ns, from_ns)),
	};

	vec_each (thread, &process->threads) {
		owner.ledger = &thread->ledger;
		owner.tid = thread->tid;
		settle(settling, &owner);
	}
	owner.ledger = &process->own;
	owner.tid = process->threaded ? 0 : process->pid;
	owner.scope = process->threaded ? ACCOUNT_PROCESS : ACCOUNT_THREAD;
	owner.remainders = &process->thread_remainders;
	owner.ended = process->gone_ns && process->exit_ns && !ledgers_heir(ledgers, process);
	settle(settling, &owner);
}

/* A parent that is not selected may have had other children, of which we know nothing. */
static bool trusts_children(const struct settling *settling, const struct process_ledgers *parent,
			    bool bereft, bool single)
{
	const struct ledger *ledger = &parent->children;
	double owed_ns = (double)(ledger->read_ns - MIN(ledger->read_ns, ledger->since_ns));
	uint32_t task;

	/* With SIGCHLD ignored, no totals are passed on. */
	if (bereft && parent->reaped_ns < parent->ended.seen_ns)
		return false;
	if (open_time_ns(ledger) > (owed_ns + NS_PER_S) * settling->interval->cpu_count)
		return false;
	return single || (parent->watched &&
			  name_task(settling, (struct task_id){ parent->pid, parent->pid }, &task));
}

static void settle_children(struct settling *settling, struct process_ledgers *parent)
{
	bool bereft = parent->ended.interval == settling->totals->ledgers.interval;
	/* Else it may have had others, whose records were lost or are still to come. */
	bool all_known = !settling->lossy && !ledger_is_late(&parent->children, settling->end_ns);
	bool single = bereft && parent->ended.count == 1 && all_known;
	bool owes = open_time_ns(&parent->children) > 0 ||
		    (settling->last && has_open_faults(&parent->children));
	bool has_news = bereft || parent->children.sums ||
			((settling->lossy || parent->ended.interval) && owes);

	if (!all_known)
		parent->ended.names = (struct name_vote){ 0 };
	/* Else it has waited for children whose records are still to come. */
	if (!has_news && parent->watched)
		return;
	settle(settling, &(struct ledger_owner){
				 .process = parent,
				 .ledger = &parent->children,
				 .scope = single ? ACCOUNT_PROCESS : ACCOUNT_CHILDREN,
				 .trusted = trusts_children(settling, parent, bereft, single),
				 .last = settling->last || single,
				 .lifetime_ns = bereft ? (double)parent->ended.lifetime_ns : 0,
				 .ended = bereft ? parent->ended.count : 0,
				 .remainders = single ? NULL : &parent->child_remainders,
			 });
}

/* A process that ended while samples were lost may have run all that time. And it may have done all
 * of its heir's total, since the samples that seem to divide that may be strangers'. */
static void doubt_lost_process(struct settling *settling, struct process_ledgers *process)
{
	const struct process_ledgers *heir = ledgers_heir(&settling->totals->ledgers, process);
	struct task_id id = { process->pid, process->threaded ? 0 : process->pid };
	uint32_t sums = heir ? heir->children.sums : 0, task;
	uint64_t cpus = MIN(MAX(process->thread_count, 1), settling->interval->cpu_count);
	bool lived = process->own.since_ns <= settling->start_ns &&
		     (!process->exit_ns || process->exit_ns > settling->start_ns);

	/* Its heir may be given that time in a later interval. */
	process->lost |= settling->lossy && lived && process->watched;
	if (!process->lost)
		return;
	each_measure(measure)
	{
		const struct measure_sums *left =
			sums ? &settling->sums.items[sums - 1].measures[measure] : NULL;
		struct account account = { .converts = measure == MEASURE_CYCLES };
		uint64_t all_ns = lived && measure_is_time(measure) && settling->lanes[measure] >= 0
					  ? cpus * (settling->end_ns - settling->start_ns)
					  : 0;

		if (left ? left->has_total : heir && heir->watched) {
			account.scope = ACCOUNT_CHILDREN;
			account.doubt = MAX(left ? left->total : 0, settling->lossy ? all_ns : 0);
		} else {
			account.doubt = all_ns;
		}
		if (account.doubt && name_remainder(settling, id, &task))
			add_cell(settling, measure, task,
				 interval_add_account(settling->interval, &account));
	}
}

static void settle_all(struct settling *settling)
{
	struct totals *totals = settling->totals;
	struct interval *interval = settling->interval;

	if (totals->search_due || settling->lossy)
		ledgers_search(&totals->ledgers);
	note_sampled(settling);
	ledgers_read(&totals->ledgers, settling->last || settling->lossy);
	if (totals->search_due || settling->lossy)
		settling->catch_all = find_catch_all(&totals->ledgers);
	totals->search_due = false;
	add_up_cells(settling);
	for (uint32_t i = 0; i < totals->ledgers.processes.count; i++) {
		struct process_ledgers *process = ledgers_at(&totals->ledgers, i);

		if (process->watched)
			settle_own(settling, process);
		if (!process->gone_ns)
			settle_children(settling, process);
	}
	for (uint32_t i = 0; i < totals->ledgers.processes.count; i++)
		if (ledgers_at(&totals->ledgers, i)->gone_ns)
			doubt_lost_process(settling, ledgers_at(&totals->ledgers, i));
	for (size_t i = 0; i < interval->cell_count; i++) {
		struct cell *cell = &interval->cells[i];

		if (cell->account)
			cell->account = settling->sums.items[cell->account - 1]
						.measures[settling->measures[cell->lane]]
						.account;
	}
	ledgers_close_interval(&totals->ledgers, settling->end_ns);
	vec_deinit(&settling->sums);
}

static bool keeps_ledgers(const struct totals *totals)
{
	/* On some CPUs only, totals are no more than bounds, and those are not needed with root. */
	return totals->options.wanted && (totals->options.per_task || !totals->options.some_cpus);
}

void totals_settle(struct totals *totals, const struct record_interval *end,
		   struct stack_table *stacks)
{
	const struct target *target = totals->ledgers.tasks->target;
	struct interval *interval = end->interval;
	bool accounted[PLAN_MAX_LANES] = { false };
	struct settling settling = {
		.totals = totals,
		.interval = interval,
		.start_ns = end->origin_ns + interval->start_ns,
		.end_ns = end->origin_ns + interval->end_ns,
		.last = end->last,
		.lossy = has_heavy_loss(interval),
		.added = { interval, stacks },
	};

	if (keeps_ledgers(totals)) {
		find_measures(&settling);
		settle_all(&settling);
		for (size_t lane = 0; lane < interval->plan->lanes.count; lane++)
			accounted[lane] = settling.measures[lane] < MEASURE_COUNT &&
					  settling.measures[lane] != MEASURE_CYCLES &&
					  !totals->options.some_cpus;
	}
	not_sampled_add_losses(&settling.added,
			       !target->cgroup && (totals->options.per_task ||
						   (!target->pids.count && !target->by_user)),
			       accounted);
	not_sampled_finish(&settling.added);
}

void totals_take(struct totals *totals, const struct record *record)
{
	const void *body = record;
	bool begun = totals->ledgers.start_ns;

	if (!keeps_ledgers(totals))
		return;
	if (record->type == RECORD_BEGIN && !begun) {
		totals->ledgers.start_ns = ((const struct record_interval *)body)->origin_ns;
		ledgers_search(&totals->ledgers);
	} else if (record->type == RECORD_RESCAN) {
		totals->search_due = begun;
	} else if (record->type == RECORD_FORK) {
		ledgers_fork(&totals->ledgers, body);
	} else if (record->type == RECORD_EXIT) {
		ledgers_exit(&totals->ledgers, body);
	}
}

void totals_init(struct totals *totals, const struct totals_options *options,
		 struct task_table *tasks, task_namer *namer, void *context)
{
	*totals = (struct totals){ *options, namer, context };
	ledgers_init(&totals->ledgers, tasks, options->per_task);
}

void totals_deinit(struct totals *totals)
{
	ledgers_deinit(&totals->ledgers);
}
