#include "wait_table.h"

#include <string.h>

#include "samptop/model/names_map.h"
#include "wait_cells.h"

static const char yama_note[] =
	"Yama hides where threads wait: run with sudo, or as samptop -- COMMAND";
static const char protected_note[] =
	"A protected process hides where it waits: run with sudo, or CAP_SYS_PTRACE";

struct wait_table {
	struct task_table *tasks;
	struct stack_table *stacks;
	struct wait_namer namer;
	struct poller *poller;
	uint64_t start_ns;
	const char *forbidden_note;

	struct waiters waiters;
	struct wait_places places; /* has a reference to its names */
	struct throttling throttling;
	/* The sampler's newest plan, and its copy with waits, which is NULL if they don't fit. */
	struct plan *sampled_plan, *plan;
	bool forbidden, told_forbidden;
};

static void offer_thread(void *context, struct sampled_thread *thread)
{
	struct wait_table *table = context;
	const struct process *process = thread->process;

	if (thread->polled)
		return;
	thread->polled = true;
	/* COMMAND is watched before its exec, so that its first threads are found at once. */
	if (!waiters_find(&table->waiters, thread->tid) &&
	    (process->held || tasks_examine(table->tasks, thread)))
		poller_watch(table->poller, process->pid, thread->tid);
}

/* Without -p, the task table has only those that were seen to run. */
static void enter_all_threads(struct task_table *tasks)
{
	struct id_list pids = { 0 }, tids = { 0 };

	vec_push(&pids, 0);
	tasks->source->ops->add_descendants(tasks->source, &pids);
	for (size_t i = 1; i < pids.count; i++) {
		tids.count = 0;
		tasks->source->ops->add_threads(tasks->source, pids.items[i], &tids);
		vec_each (tid, &tids)
			tasks_get(tasks, pids.items[i], *tid);
	}
	vec_deinit(&pids);
	vec_deinit(&tids);
}

struct wait_table *wait_table_new(const struct poller_options *options, struct task_table *tasks,
				  struct stack_table *stacks, struct wait_namer namer,
				  uint64_t start_ns)
{
	struct wait_table *table = mem_new(1, sizeof *table);

	*table = (struct wait_table){ tasks, stacks, namer, poller_new(options, start_ns),
				      start_ns };
	table->forbidden_note =
		poller_yama_scope(options->kernel) == 1 ? yama_note : protected_note;
	table->places.names = names_ref(stacks->names);
	waiters_init(&table->waiters);
	throttling_init(&table->throttling, procfs_for_our_pids(options->kernel->proc));
	vec_each (pid, &tasks->target->pids)
		throttling_of(&table->throttling, (uint32_t)*pid, (uint32_t)*pid);
	if (!tasks->target->pids.count)
		enter_all_threads(tasks);
	tasks_each_live(tasks, offer_thread, table);
	return table;
}

void wait_table_free(struct wait_table *table)
{
	if (!table)
		return;
	poller_free(table->poller);
	waiters_deinit(&table->waiters);
	wait_places_deinit(&table->places);
	names_unref(table->places.names);
	throttling_deinit(&table->throttling);
	plan_unref(table->sampled_plan);
	plan_unref(table->plan);
	free(table);
}

static struct wait_code find_stack(struct wait_table *table, struct sampled_thread *thread,
				   const struct look *look)
{
	struct user_state state = { { look->machine }, { look + 1, look->sp, look->stack_bytes } };
	const struct machine_abi *abi = registers_abi(&state.registers);
	struct call_chain chain;

	/* If its memory could not be read, a read of its mappings might hang. */
	if (!look->stack_bytes)
		return (struct wait_code){ 0 };
	registers_set(&state.registers, abi->sp, look->sp);
	registers_set(&state.registers, abi->pc, look->pc);
	chain.count = 0;
	table->namer.unwind(table->namer.context, thread, &state, look->time_ns, &chain);
	if (!chain.count)
		return (struct wait_code){ 0 };
	return (struct wait_code){ stack_table_add(table->stacks, chain.frames, chain.count,
						   chain.whole),
				   chain.frames[0].location };
}

/* Finds the thread's name and place. One that is not selected, or not yet, keeps task 0. */
static void place_look(struct wait_table *table, const struct look *look)
{
	struct waiter *waiter = waiters_get(&table->waiters, look);

	waiter->kind = look->kind;
	waiter->still_looks = look->kind == LOOK_STILL ? waiter->still_looks + 1 : 0;
	if (look->kind == LOOK_GONE)
		return;
	struct sampled_thread *thread = tasks_get(table->tasks, look->pid, look->tid);
	bool was_named = waiter->place.task;

	/* Most threads sleep on, and to name each again would cost more than to poll it. */
	if (look->kind != LOOK_STILL || !was_named || !thread->named_at) {
		table->namer.name_thread(table->namer.context, thread);
		waiter->place.task = thread->selected ? thread->task : 0;
	}
	if (!waiter->place.task) {
		if (thread->process->held)
			return;
		poller_forget(table->poller, look->tid);
		waiter->kind = LOOK_GONE;
		return;
	}
	table->forbidden |= look->forbidden;
	waiter->futex = look->cause.address;
	/* That a thread was stopped may come out only at the second look. */
	if (look->kind == LOOK_BLOCKED || (look->kind == LOOK_STILL && !was_named))
		waiter->holder_kind =
			wait_places_find(&table->places, find_stack(table, thread, look),
					 &look->cause, &waiter->place);
	else if (look->kind == LOOK_STILL && look->cause.reason == WAIT_STOPPED)
		waiter->place.detail = (struct detail){ names_add_string(
			table->places.names, wait_reason_name(WAIT_STOPPED)) };
}

static void count_look(struct wait_table *table, const struct look *look)
{
	struct waiter *waiter = waiters_find(&table->waiters, look->tid);
	struct wait_place place = { 0 };

	if (waiter->kind == LOOK_GONE && (look->kind == LOOK_GONE || !waiter->place.task)) {
		timesheet_end(&waiter->timesheet, waiter->exit_ns, look->time_ns);
		return;
	}
	if (!waiter->place.task)
		return;
	if (look_is_blocked(look->kind)) {
		place = waiters_find_holder(&table->waiters, waiter, &look->cause,
					    table->places.names);
		place.detail.flags = wait_places_flags(&table->places, place.stack, &look->cause);
	}
	timesheet_add(&waiter->timesheet, look, &place, table->start_ns);
}

void wait_table_catch_up(struct wait_table *table, uint64_t time_ns)
{
	for (struct look_round *round; (round = poller_take(table->poller, time_ns)); free(round)) {
		/* In two steps, since a lock's holder may come later in the round. */
		each_look(look, round) place_look(table, look);
		each_look(look, round) count_look(table, look);
	}
}

void wait_table_exit(struct wait_table *table, const struct record_task *record)
{
	wait_table_catch_up(table, record->time_ns);
	struct waiter *waiter = waiters_find(&table->waiters, record->tid);

	if (waiter)
		waiter->exit_ns = record->time_ns;
}

static void update_plan(struct wait_table *table, struct plan *sampled)
{
	if (sampled == table->sampled_plan && table->forbidden == table->told_forbidden)
		return;
	plan_ref(sampled);
	plan_unref(table->sampled_plan);
	plan_unref(table->plan);
	table->sampled_plan = sampled;
	table->plan = plan_with_waits(sampled);
	table->told_forbidden = table->forbidden;
	if (table->plan && table->forbidden)
		strlist_add(&table->plan->notes, table->forbidden_note);
}

void wait_table_end_interval(struct wait_table *table, struct interval *interval, uint64_t end_ns)
{
	poller_supervise(table->poller);
	wait_table_catch_up(table, end_ns);
	update_plan(table, interval->plan);
	if (!table->plan)
		return;
	interval_add_wait_lane(interval, table->plan,
			       (struct lane_stats){ .sav = poller_period_ns(table->poller) });
	wait_cells_add(&(struct wait_closing){ &table->waiters, &table->places, table->stacks,
					       &table->throttling, table->poller, end_ns },
		       interval);
	waiters_sweep(&table->waiters);
	tasks_each_live(table->tasks, offer_thread, table);
}

static void carry_place(struct names_map *map, struct wait_place *place)
{
	place->task = names_map_carry(map, NAMES_TASKS, place->task);
	place->location = names_map_carry(map, NAMES_LOCATIONS, place->location);
	place->stack = names_map_carry(map, NAMES_STACKS, place->stack);
	names_map_carry_detail(map, &place->detail);
}

void wait_table_renew_names(struct wait_table *table)
{
	struct names *from = table->places.names, *to = table->stacks->names;
	struct names_map *map = names_map_new(from, to);

	for (uint32_t i = 0; i < table->waiters.by_tid.count; i++) {
		struct waiter *waiter = waiters_at(&table->waiters, i);

		carry_place(map, &waiter->place);
		carry_place(map, &waiter->timesheet.place);
	}
	names_map_free(map);
	names_unref(from);
	wait_places_deinit(&table->places);
	table->places.names = names_ref(to);
}
