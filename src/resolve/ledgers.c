#include "ledgers.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/mem.h"

/* Less CPU time than this, without a sample, waits for a later interval. */
#define LEAST_TIME_NS NS_PER_MS
/* The kernel gives a task's age in ticks. */
#define AGE_ROUNDING_NS (10 * NS_PER_MS)
/* Nine in ten. */
#define CLEAR_LEAD 0.8

enum {
	/* In one interval. Past these, faults go by samples alone, and threads by their process. */
	PROCESS_READS = 256,
	THREAD_READS = 256,
	/* A process with more threads has no ledgers for them. */
	MOST_THREADS = 64,
	/* A process that has not run for so many intervals is looked at only once in as many. */
	QUIET_INTERVALS = 8,
	MOST_ANCESTORS = 256,
	MOST_ROUNDS = 4,
};

struct ledgers_slot {
	uint32_t pid;
	struct process_ledgers *process;
};

/* Boyer and Moore's majority vote. */
void name_vote_add(struct name_vote *vote, const char *name)
{
	if (!vote->lead)
		snprintf(vote->leader, sizeof vote->leader, "%s", name);
	vote->lead = strcmp(vote->leader, name) == 0 ? vote->lead + 1 : vote->lead - 1;
	vote->all++;
}

const char *name_vote_winner(const struct name_vote *vote)
{
	return *vote->leader && vote->lead >= CLEAR_LEAD * vote->all ? vote->leader : NULL;
}

static struct task_source *source_of(const struct ledgers *ledgers)
{
	return ledgers->tasks->source;
}

static uint64_t now_ns(const struct ledgers *ledgers)
{
	return source_of(ledgers)->ops->now_ns(source_of(ledgers));
}

static bool read_time(const struct ledgers *ledgers, uint32_t pid, uint64_t *time_ns)
{
	return source_of(ledgers)->ops->read_process_time(source_of(ledgers), pid, time_ns);
}

static bool read_thread_time(const struct ledgers *ledgers, uint32_t pid, uint32_t tid,
			     uint64_t *time_ns)
{
	struct task_source *source = source_of(ledgers);

	return source->ops->read_thread_time(source, (struct task_id){ pid, tid }, time_ns);
}

struct process_ledgers *ledgers_at(const struct ledgers *ledgers, uint32_t index)
{
	return ((struct ledgers_slot *)keyset_item(&ledgers->processes, index))->process;
}

struct process_ledgers *ledgers_find(const struct ledgers *ledgers, uint32_t pid)
{
	uint32_t index = keyset_find(&ledgers->processes, &pid);

	return index == KEYSET_NONE ? NULL : ledgers_at(ledgers, index);
}

struct process_ledgers *ledgers_heir(const struct ledgers *ledgers,
				     const struct process_ledgers *process)
{
	struct process_ledgers *heir = ledgers_find(ledgers, process->parent_pid);

	for (int depth = 0; heir && heir->gone_ns; depth++)
		heir = depth < MOST_ANCESTORS ? ledgers_find(ledgers, heir->parent_pid) : NULL;
	return heir;
}

static struct thread_ledger *find_thread(const struct process_ledgers *process, uint32_t tid)
{
	vec_each (thread, &process->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

struct ledger *ledgers_of_thread(const struct process_ledgers *process, uint32_t tid,
				 uint64_t middle_ns)
{
	struct thread_ledger *thread = find_thread(process, tid);

	if (!thread || !thread->ledger.has_time)
		return NULL;
	/* A resolver that is behind finds threads after the intervals in which they ran. */
	bool found_later =
		thread->base_ns && !thread->ledger.adopted && thread->ledger.since_ns > middle_ns;

	return found_later ? NULL : &thread->ledger;
}

static void process_free(struct process_ledgers *process)
{
	if (!process)
		return;
	vec_deinit(&process->threads);
	vec_deinit(&process->thread_remainders);
	vec_deinit(&process->child_remainders);
	free(process);
}

static void install(struct ledgers *ledgers, struct process_ledgers *process)
{
	uint32_t index = keyset_add(&ledgers->processes, &process->pid, NULL);
	struct ledgers_slot *slot = keyset_item(&ledgers->processes, index);

	process_free(slot->process);
	slot->process = process;
}

/* All that it does from `born_ns` on is owed to intervals. */
static struct process_ledgers *add_process(struct ledgers *ledgers, uint32_t pid,
					   uint32_t parent_pid, uint64_t born_ns)
{
	struct process_ledgers *process = mem_new(1, sizeof *process);

	process->pid = pid;
	process->parent_pid = parent_pid;
	process->watched = true;
	process->active_at = ledgers->interval;
	process->seen_ns = process->own.since_ns = process->children.since_ns = born_ns;
	install(ledgers, process);
	return process;
}

/* Of a task that is gone. Without an `exit_ns`, there is nothing to go by. */
static void note_remainder(const struct ledgers *ledgers, struct remainders *remainders,
			   struct task_id task, const struct ledger *ledger, uint64_t exit_ns)
{
	struct remainder remainder = { task };

	if (!ledger->read_ns || !exit_ns) {
		remainders->others++;
		return;
	}
	each_measure(measure) remainder.expected[measure] =
		ledger->balances[measure].missed_rate *
		(double)(exit_ns - MIN(exit_ns, ledgers->start_ns));
	vec_push(remainders, remainder);
}

static void drop_thread(struct process_ledgers *process, struct thread_ledger *thread)
{
	ledger_pass_on(&thread->ledger, &process->own);
	*thread = process->threads.items[--process->threads.count];
}

static void drop_threads(struct process_ledgers *process)
{
	while (process->threads.count)
		drop_thread(process, process->threads.items);
}

static void note_ended_child(struct ledgers *ledgers, struct ended_children *ended,
			     const struct process_ledgers *child)
{
	const char *name = tasks_get(ledgers->tasks, child->pid, child->pid)->process->name;
	uint64_t from_ns = MAX(child->own.since_ns, ledgers->start_ns);
	uint64_t to_ns = child->exit_ns ? child->exit_ns : child->gone_ns;

	if (ended->interval != ledgers->interval)
		*ended = (struct ended_children){ ledgers->interval, .first_pid = child->pid };
	name_vote_add(&ended->names, name);
	ended->count++;
	ended->seen_ns = MAX(ended->seen_ns, child->seen_ns);
	ended->lifetime_ns += to_ns - MIN(to_ns, from_ns);
}

/* Call once all that are gone have been marked so. */
static void pass_on_process(struct ledgers *ledgers, struct process_ledgers *process)
{
	struct process_ledgers *heir = ledgers_heir(ledgers, process);

	vec_each (thread, &process->threads)
		each_measure(measure) process->own.balances[measure].missed_rate +=
			thread->ledger.balances[measure].missed_rate;
	drop_threads(process);
	if (!heir)
		return;
	ledger_pass_on(&process->own, &heir->children);
	ledger_pass_on(&process->children, &heir->children);
	note_ended_child(ledgers, &heir->ended, process);
	heir->child_remainders.others += process->reaped_ns != 0;
	note_remainder(ledgers, &heir->child_remainders,
		       (struct task_id){ process->pid, process->threaded ? 0 : process->pid },
		       &process->own, process->exit_ns);
}

/* A process that has ended does no more, however late it is read. */
static uint64_t time_of_totals(const struct process_ledgers *process, uint32_t thread_count)
{
	return process->exit_ns && thread_count == 1 ? process->exit_ns : process->seen_ns;
}

/* Returns the number of its threads, or 0 if it is gone. */
static uint32_t read_stat(struct ledgers *ledgers, struct process_ledgers *process,
			  uint64_t *age_ns)
{
	struct ledger *children = &process->children;
	struct proc_stat stat;

	ledgers->process_reads -= ledgers->process_reads > 0;
	if (!source_of(ledgers)->ops->read_stat(source_of(ledgers), process->pid, &stat))
		return 0;
	process->seen_ns = now_ns(ledgers);
	process->parent_pid = stat.parent_pid;
	process->threaded |= stat.thread_count > 1;
	process->thread_count = MAX(process->thread_count, stat.thread_count);
	/* No child ends without a fault. */
	if ((double)stat.children_faults.minor > children->balances[MEASURE_MINOR_FAULTS].total)
		process->reaped_ns = process->seen_ns;
	ledger_set_faults(&process->own, (double)stat.faults.minor, (double)stat.faults.major);
	ledger_set_faults(children, (double)stat.children_faults.minor,
			  (double)stat.children_faults.major);
	ledger_set_time(children, (double)stat.children_ns,
			time_of_totals(process, stat.thread_count));
	children->rounding_ns = process->reaped_ns ? (double)stat.children_rounding_ns : 0;
	if (age_ns)
		*age_ns = stat.age_ns;
	return stat.thread_count;
}

/* Their ledgers begin with the next interval's samples, or with `at_once` with this one's. */
static void adopt_threads(struct ledgers *ledgers, struct process_ledgers *process, bool at_once)
{
	struct id_list tids = { 0 };

	source_of(ledgers)->ops->add_threads(source_of(ledgers), process->pid, &tids);
	vec_each (tid, &tids) {
		struct thread_ledger thread = { *tid };

		if (!ledgers->thread_reads || find_thread(process, *tid) ||
		    !read_thread_time(ledgers, process->pid, *tid, &thread.base_ns) ||
		    !thread.base_ns)
			continue;
		ledgers->thread_reads--;
		thread.ledger.since_ns = now_ns(ledgers);
		thread.ledger.adopted = at_once;
		vec_push(&process->threads, thread);
	}
	vec_deinit(&tids);
}

/* Returns the time that is in their ledgers. */
static double read_threads(struct ledgers *ledgers, struct process_ledgers *process)
{
	double sum_ns = 0;

	for (size_t i = process->threads.count; i--;) {
		struct thread_ledger *thread = &process->threads.items[i];
		uint64_t time_ns;

		if (read_thread_time(ledgers, process->pid, thread->tid, &time_ns) &&
		    time_ns >= thread->base_ns) {
			ledger_set_time(&thread->ledger, (double)(time_ns - thread->base_ns),
					thread->exit_ns ? thread->exit_ns : now_ns(ledgers));
			sum_ns += (double)(time_ns - thread->base_ns);
		} else {
			note_remainder(ledgers, &process->thread_remainders,
				       (struct task_id){ process->pid, thread->tid },
				       &thread->ledger, thread->exit_ns);
			drop_thread(process, thread);
		}
	}
	return sum_ns;
}

/* Follows a reading of its time. Its threads run on while they are read, so what is left to its own
 * ledger lies between that reading and one after theirs. */
static void divide_time(struct ledgers *ledgers, struct process_ledgers *process,
			uint32_t thread_count)
{
	bool by_thread = thread_count && thread_count <= MOST_THREADS &&
			 thread_count <= ledgers->thread_reads;
	uint64_t before_ns = process->time_ns, after_ns = before_ns;
	double threads_ns = 0;

	if (!by_thread)
		drop_threads(process);
	if (process->threads.count && read_time(ledgers, process->pid, &before_ns)) {
		ledgers->thread_reads -= MIN(ledgers->thread_reads, process->threads.count);
		threads_ns = read_threads(ledgers, process);
		if (!read_time(ledgers, process->pid, &after_ns))
			after_ns = before_ns;
	}
	ledger_set_time(&process->own, (double)before_ns - threads_ns,
			time_of_totals(process, thread_count));
	process->own.rounding_ns = (double)(after_ns - before_ns);
	if (by_thread && thread_count > 1 && thread_count > process->threads.count)
		adopt_threads(ledgers, process, false);
}

struct process_ledgers *ledgers_get(struct ledgers *ledgers, uint32_t pid)
{
	struct process_ledgers *process = ledgers_find(ledgers, pid);
	uint64_t time_ns, age_ns = 0;

	if (process || !read_time(ledgers, pid, &time_ns))
		return process;
	process = add_process(ledgers, pid, 0, ledgers->start_ns);
	uint32_t thread_count = read_stat(ledgers, process, &age_ns);
	uint64_t born_ns = now_ns(ledgers) - MIN(age_ns, now_ns(ledgers));
	/* One that is a little older than the run may have done much by its start. */
	uint64_t rounding_ns = ledgers->interval > 1 ? AGE_ROUNDING_NS : 0;

	if (pid == (uint32_t)ledgers->tasks->target->command ||
	    (thread_count && born_ns + rounding_ns > ledgers->start_ns)) {
		process->own.since_ns = process->children.since_ns =
			MAX(born_ns, ledgers->start_ns);
		return process;
	}
	/* Of all processes, only those that turn out to run are worth a look at their threads. */
	if (thread_count > 1 && thread_count <= MOST_THREADS && ledgers->tasks->target->pids.count)
		adopt_threads(ledgers, process, true);
	process->time_ns = time_ns;
	ledger_set_time(&process->own, (double)time_ns, now_ns(ledgers));
	ledger_adopt(&process->own);
	ledger_adopt(&process->children);
	process->own.has_time = process->own.has_faults = false;
	process->children.has_time = process->children.has_faults = false;
	return process;
}

/* A target's last moments are found only in the totals of its parent. */
static void add_parent(struct ledgers *ledgers, uint32_t pid)
{
	const struct process_ledgers *child = ledgers_find(ledgers, pid);

	if (!child || pid == (uint32_t)ledgers->tasks->target->command ||
	    ledgers_find(ledgers, child->parent_pid))
		return;
	struct process_ledgers *parent = ledgers_get(ledgers, child->parent_pid);

	if (parent)
		parent->watched = false;
}

void ledgers_search(struct ledgers *ledgers)
{
	const struct target *target = ledgers->tasks->target;
	struct task_source *source = source_of(ledgers);
	bool first = !ledgers->processes.count;
	struct id_list pids = { 0 };

	if (!target->pids.count)
		source->ops->add_processes(source, ledgers->own_only, &pids);
	vec_each (pid, &target->pids)
		if (first)
			vec_push(&pids, (uint32_t)*pid);
	for (uint32_t i = 0; target->pids.count && i < ledgers->processes.count; i++)
		if (ledgers_at(ledgers, i)->watched && !ledgers_at(ledgers, i)->gone_ns)
			vec_push(&pids, ledgers_at(ledgers, i)->pid);
	/* Before the slow search for their descendants. */
	vec_each (pid, &pids)
		ledgers_get(ledgers, *pid);
	/* Records tell of all the children of a command. */
	if (target->pids.count && !(first && target->command && pids.count == 1))
		source->ops->add_descendants(source, &pids);
	vec_each (pid, &pids)
		ledgers_get(ledgers, *pid);
	vec_each (pid, &target->pids)
		add_parent(ledgers, (uint32_t)*pid);
	vec_deinit(&pids);
}

static void add_thread(struct process_ledgers *process, const struct record_task *record)
{
	process->threaded = true;
	if (process->watched && !process->gone_ns && process->threads.count < MOST_THREADS &&
	    !find_thread(process, record->tid))
		vec_push(&process->threads,
			 (struct thread_ledger){ record->tid, .ledger.since_ns = record->time_ns });
}

void ledgers_fork(struct ledgers *ledgers, const struct record_task *record)
{
	struct process_ledgers *known = ledgers_find(ledgers, record->pid);
	const struct process_ledgers *parent = ledgers_find(ledgers, record->parent_pid);

	if (record->pid != record->tid) {
		if (known)
			add_thread(known, record);
		return;
	}
	/* A search may have found it before its record came. */
	if (!record->pid || record->pid == UINT32_MAX ||
	    (known && known->seen_ns > record->time_ns))
		return;
	if (known && !known->gone_ns) {
		known->gone_ns = record->time_ns;
		pass_on_process(ledgers, known);
	}
	if (!ledgers->tasks->target->pids.count || (parent && parent->watched))
		add_process(ledgers, record->pid, record->parent_pid, record->time_ns);
}

void ledgers_exit(struct ledgers *ledgers, const struct record_task *record)
{
	struct process_ledgers *process = ledgers_find(ledgers, record->pid);

	if (!process)
		return;
	struct thread_ledger *thread = find_thread(process, record->tid);

	process->active_at = ledgers->interval;
	/* The threads of a process may exit in any order. */
	if (record->pid == record->tid || process->exit_ns)
		process->exit_ns = record->time_ns;
	/* Older kernels give the process itself as its parent. */
	if (record->pid == record->tid && record->parent_pid != record->pid && !process->gone_ns)
		process->parent_pid = record->parent_pid;
	if (thread && thread->ledger.read_ns) {
		thread->exit_ns = record->time_ns;
	} else if (record->pid != record->tid) {
		name_vote_add(&process->thread_names,
			      tasks_get(ledgers->tasks, record->pid, record->tid)->name);
		if (thread)
			drop_thread(process, thread);
	}
}

/* Reads a process's time, and returns whether it is still there. */
static bool look_at(struct ledgers *ledgers, struct process_ledgers *process)
{
	uint64_t before_ns = process->time_ns;

	if (!read_time(ledgers, process->pid, &process->time_ns) || process->time_ns < before_ns) {
		process->gone_ns = now_ns(ledgers);
		return false;
	}
	process->seen_ns = now_ns(ledgers);
	if (process->time_ns > before_ns)
		process->active_at = ledgers->interval;
	return true;
}

static bool is_quiet(const struct ledgers *ledgers, const struct process_ledgers *process)
{
	return !process->sampled && process->watched &&
	       ledgers->interval - process->active_at > QUIET_INTERVALS &&
	       (ledgers->interval + process->pid) % QUIET_INTERVALS;
}

static double open_time_ns(const struct process_ledgers *process)
{
	double open_ns = (double)process->time_ns - process->own.balances[MEASURE_CPU_CLOCK].total;

	vec_each (thread, &process->threads)
		open_ns -= thread->ledger.balances[MEASURE_CPU_CLOCK].total;
	return open_ns;
}

static void read_process(struct ledgers *ledgers, struct process_ledgers *process, bool all)
{
	bool bereft = process->ended.interval == ledgers->interval;
	bool owes = process->own.adopted ? open_time_ns(process) > 0
					 : open_time_ns(process) >= LEAST_TIME_NS;

	if (!process->watched)
		read_stat(ledgers, process, NULL);
	else if (bereft || process->sampled || owes || (all && process->active_at))
		divide_time(ledgers, process,
			    bereft || ledgers->process_reads ? read_stat(ledgers, process, NULL)
							     : 0);
}

/* Passes on the ledgers of those that were just found gone. With `again`, their heirs have been
 * read, perhaps too early. */
static void pass_on_all(struct ledgers *ledgers, struct id_list *gone, bool again)
{
	vec_each (index, gone)
		pass_on_process(ledgers, ledgers_at(ledgers, *index));
	for (size_t i = 0; again && i < gone->count; i++) {
		struct process_ledgers *heir =
			ledgers_heir(ledgers, ledgers_at(ledgers, gone->items[i]));

		if (heir)
			read_stat(ledgers, heir, NULL);
	}
	gone->count = 0;
}

/* A child that is waited for between its reading and its parent's would count twice. */
static bool find_reaped(struct ledgers *ledgers, uint64_t since_ns, struct id_list *gone)
{
	for (uint32_t i = 0; i < ledgers->processes.count; i++) {
		struct process_ledgers *process = ledgers_at(ledgers, i);
		const struct process_ledgers *parent = ledgers_heir(ledgers, process);
		uint64_t time_ns;

		if (!process->gone_ns && parent && parent->reaped_ns >= since_ns &&
		    !read_time(ledgers, process->pid, &time_ns)) {
			process->gone_ns = now_ns(ledgers);
			vec_push(gone, i);
		}
	}
	return gone->count;
}

void ledgers_read(struct ledgers *ledgers, bool all)
{
	uint64_t begun_ns = now_ns(ledgers);
	struct id_list gone = { 0 };

	ledgers->process_reads = PROCESS_READS;
	ledgers->thread_reads = THREAD_READS;
	for (uint32_t i = 0; i < ledgers->processes.count; i++) {
		struct process_ledgers *process = ledgers_at(ledgers, i);

		if (!process->gone_ns && (all || !is_quiet(ledgers, process)) &&
		    !look_at(ledgers, process))
			vec_push(&gone, i);
	}
	pass_on_all(ledgers, &gone, false);
	for (uint32_t i = 0; i < ledgers->processes.count; i++)
		if (!ledgers_at(ledgers, i)->gone_ns)
			read_process(ledgers, ledgers_at(ledgers, i), all);
	for (int round = 0; round < MOST_ROUNDS && find_reaped(ledgers, begun_ns, &gone); round++)
		pass_on_all(ledgers, &gone, true);
	vec_deinit(&gone);
}

static void close_process(struct process_ledgers *process, uint64_t end_ns)
{
	ledger_close_interval(&process->own, end_ns);
	ledger_close_interval(&process->children, end_ns);
	vec_each (thread, &process->threads)
		ledger_close_interval(&thread->ledger, end_ns);
	process->sampled = false;
	process->thread_names = (struct name_vote){ 0 };
	process->thread_remainders.count = process->thread_remainders.others = 0;
	process->child_remainders.count = process->child_remainders.others = 0;
}

void ledgers_close_interval(struct ledgers *ledgers, uint64_t end_ns)
{
	AUTO(keyset_deinit) struct keyset old = ledgers->processes;

	/* An orphan has a parent that we don't know, until it is next read. */
	for (uint32_t i = 0; i < old.count; i++) {
		struct process_ledgers *process = ledgers_at(ledgers, i);
		const struct process_ledgers *heir = ledgers_heir(ledgers, process);

		if (process->gone_ns || (heir && heir->pid != process->parent_pid))
			process->parent_pid = heir ? heir->pid : 0;
	}
	keyset_init(&ledgers->processes, old.key_size, old.item_size);
	keyset_reserve(&ledgers->processes, old.count);
	for (uint32_t i = 0; i < old.count; i++) {
		struct process_ledgers *process = ((struct ledgers_slot *)old.items)[i].process;

		if (process->gone_ns && process->gone_ns < end_ns) {
			process_free(process);
		} else {
			close_process(process, end_ns);
			install(ledgers, process);
		}
	}
	ledgers->interval++;
	ledgers->start_ns = end_ns;
}

void ledgers_init(struct ledgers *ledgers, struct task_table *tasks, bool own_only)
{
	*ledgers = (struct ledgers){ tasks, own_only, .interval = 1, .thread_reads = THREAD_READS };
	keyset_init(&ledgers->processes, sizeof(uint32_t), sizeof(struct ledgers_slot));
}

void ledgers_deinit(struct ledgers *ledgers)
{
	for (uint32_t i = 0; i < ledgers->processes.count; i++)
		process_free(ledgers_at(ledgers, i));
	keyset_deinit(&ledgers->processes);
}
