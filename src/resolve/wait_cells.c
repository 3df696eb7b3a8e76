#include "wait_cells.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"

/* Queued time goes to one of its thread's samples for each so much. */
#define QUEUED_STEP_NS (5 * NS_PER_MS)
/* A cgroup tells of being throttled only at the end of its period. */
#define THROTTLED_CARRY_NS (100 * NS_PER_MS)
/* Less queued time than this part of an interval is not worth a look at the cgroup. */
enum { THROTTLED_LEAST_SHARE = 200 };

/* A thread's cells of running time: some of those from `first` up to `end`. */
struct running_thread {
	uint32_t tid;
	uint32_t first, end, samples;
	uint32_t hottest; /* a function; 0 until it is needed */
};

struct cell_maker {
	const struct wait_closing *closing;
	struct interval *interval;
	struct keyset running;
	VEC(struct cell) cells;
};

/* 0 unless the cell tells where this thread ran. */
static uint32_t samples_of(const struct interval *interval, const struct cell *cell, uint32_t tid)
{
	return interval->plan->lanes.items[cell->lane].event == PLAN_REFERENCE &&
			       names_task(interval->names, cell->task)->tid == tid
		       ? cell->samples
		       : 0;
}

static void find_running_threads(struct cell_maker *maker)
{
	const struct interval *interval = maker->interval;

	for (uint32_t i = 0; i < interval->cell_count; i++) {
		const struct task *task = names_task(interval->names, interval->cells[i].task);
		uint32_t samples = samples_of(interval, &interval->cells[i], task->tid);
		bool added;

		if (!samples || !task->tid)
			continue;
		uint32_t index = keyset_add(&maker->running, &task->tid, &added);
		struct running_thread *thread = keyset_item(&maker->running, index);

		thread->first = added ? i : thread->first;
		thread->end = i + 1;
		thread->samples += samples;
		const struct waiter *waiter =
			added ? waiters_find(maker->closing->waiters, task->tid) : NULL;

		if (added && (!waiter || !waiter->timesheet.ran))
			poller_watch(maker->closing->poller, task->pid, task->tid);
	}
}

static struct running_thread *find_running(const struct cell_maker *maker, uint32_t tid)
{
	uint32_t index = keyset_find(&maker->running, &tid);

	return index == KEYSET_NONE ? NULL : keyset_item(&maker->running, index);
}

static struct wait_code place_of_sample(const struct cell_maker *maker, const struct cell *cell)
{
	uint32_t location = cell->caller ? cell->caller : cell->location;
	struct chain_frame frame = { names_location(maker->interval->names, location)->function };

	if (cell->stack)
		return wait_places_own_code(maker->closing->places,
					    (struct wait_code){ cell->stack, cell->location });
	return (struct wait_code){ stack_table_add(maker->closing->stacks, &frame, 1, false),
				   location };
}

/* The function that has most of a thread's samples, or 0. */
static uint32_t find_hottest(const struct cell_maker *maker, uint32_t tid)
{
	struct running_thread *thread = find_running(maker, tid);
	AUTO(keyset_deinit) struct keyset sums;
	uint32_t most = 0;

	keyset_init(&sums, sizeof(uint32_t), sizeof(uint32_t[2]));
	if (!thread || thread->hottest)
		return thread ? thread->hottest : 0;
	for (uint32_t i = thread->first; i < thread->end; i++) {
		const struct cell *cell = &maker->interval->cells[i];
		uint32_t function = names_location(maker->interval->names,
						   place_of_sample(maker, cell).location)
					    ->function;
		uint32_t index = keyset_add(&sums, &function, NULL);
		uint32_t *sum = (uint32_t *)keyset_item(&sums, index) + 1;

		*sum += samples_of(maker->interval, cell, tid);
		thread->hottest = *sum > most ? function : thread->hottest;
		most = MAX(most, *sum);
	}
	return thread->hottest;
}

static void add_cell(struct cell_maker *maker, const struct wait_place *place, uint64_t ns,
		     uint32_t looks)
{
	struct interval *interval = maker->interval;
	uint16_t lane = (uint16_t)(interval->plan->lanes.count - 1);

	if (!ns)
		return;
	vec_push(&maker->cells,
		 (struct cell){ .task = place->task,
				.location = place->location,
				.stack = place->stack,
				.detail = names_add_detail(interval->names, &place->detail),
				.cpu = CPU_NONE,
				.lane = lane,
				.samples = MAX(looks, 1),
				.weight = ns });
	interval->lanes[lane].taken += MAX(looks, 1);
}

static void add_blocked(struct cell_maker *maker, const struct waiter *waiter,
			const struct wait_share *share)
{
	struct names *names = maker->interval->names;
	struct wait_place place = share->place;

	if (waiter->deadlocked && memcmp(&place, &waiter->timesheet.place, sizeof place) == 0)
		place.detail.flags |= DETAIL_DEADLOCK;
	if (place.detail.holder &&
	    strcmp(names_string(names, place.detail.holder_state), HOLDER_RUNNING) == 0)
		place.detail.holder_function =
			find_hottest(maker, names_task(names, place.detail.holder)->tid);
	/* No look has ever found it blocked. */
	if (!place.task)
		place = (struct wait_place){ waiter->place.task,
					     .detail.reason = names_add_string(
						     names, wait_reason_name(WAIT_OTHER)) };
	add_cell(maker, &place, share->sampled_ns, share->sampled_looks);
	place.detail.flags |= DETAIL_EXACT;
	add_cell(maker, &place, share->still_ns, share->still_looks);
}

/* Returns whether any look has found the thread newly blocked. */
static bool queue_where_woken(struct cell_maker *maker, const struct waiter *waiter,
			      struct wait_place place, uint64_t ns)
{
	uint64_t looks = 0, before = 0;

	vec_each (share, &waiter->timesheet.shares)
		looks += share->sampled_looks;
	if (!looks)
		return false;
	vec_each (share, &waiter->timesheet.shares) {
		if (!share->sampled_looks)
			continue;
		place.location = share->place.location;
		place.stack = share->place.stack;
		add_cell(maker, &place,
			 ns * (before + share->sampled_looks) / looks - ns * before / looks,
			 share->sampled_looks);
		before += share->sampled_looks;
	}
	return true;
}

static void queue_where_sampled(struct cell_maker *maker, const struct running_thread *thread,
				struct wait_place place, uint64_t ns)
{
	uint64_t picks = MIN(MAX(ns / QUEUED_STEP_NS, 1), thread->samples), samples = 0, picked = 0;
	/* Evenly spaced, from a start that differs from one interval to the next. */
	uint64_t phase = ns % thread->samples;

	for (uint32_t i = thread->first; i < thread->end; i++) {
		const struct cell *cell = &maker->interval->cells[i];

		samples += samples_of(maker->interval, cell, thread->tid);
		uint64_t due = (samples * picks + phase) / thread->samples;

		if (due == picked)
			continue;
		struct wait_code own = place_of_sample(maker, cell);

		place.location = own.location;
		place.stack = own.stack;
		add_cell(maker, &place, ns * due / picks - ns * picked / picks,
			 (uint32_t)(due - picked));
		picked = due;
	}
}

/* /proc has no stack for a runnable thread. One that runs in brief bursts waits for a CPU where it
 * is woken, and any other loses its CPU where it runs. */
static void add_queued(struct cell_maker *maker, const struct waiter *waiter, bool runs_briefly,
		       enum wait_reason reason, uint64_t ns)
{
	if (!ns)
		return;
	const struct running_thread *thread = find_running(maker, waiter->tid);
	struct wait_place place = {
		waiter->place.task,
		waiter->timesheet.place.location,
		waiter->timesheet.place.stack,
		{ names_add_string(maker->interval->names, wait_reason_name(reason)),
		  .flags = DETAIL_QUEUED },
	};

	if (runs_briefly && queue_where_woken(maker, waiter, place, ns))
		return;
	if (thread)
		queue_where_sampled(maker, thread, place, ns);
	else
		add_cell(maker, &place, ns, (uint32_t)(ns / QUEUED_STEP_NS));
}

static uint64_t take_throttled(const struct cell_maker *maker, struct waiter *waiter,
			       uint64_t queued_ns)
{
	const struct interval *interval = maker->interval;

	if (queued_ns > (interval->end_ns - interval->start_ns) / THROTTLED_LEAST_SHARE)
		waiter->throttled_ns +=
			throttling_of(maker->closing->throttling, waiter->pid, waiter->tid);
	uint64_t throttled_ns = MIN(queued_ns, waiter->throttled_ns);

	waiter->throttled_ns =
		queued_ns ? MIN(waiter->throttled_ns - throttled_ns, THROTTLED_CARRY_NS) : 0;
	return throttled_ns;
}

static void close_waiter(struct cell_maker *maker, struct waiter *waiter)
{
	uint64_t end_ns = maker->closing->end_ns;
	bool runs_briefly = timesheet_runs_briefly(&waiter->timesheet);
	uint64_t queued_ns = timesheet_close(
		&waiter->timesheet, waiter->exit_ns ? MIN(waiter->exit_ns, end_ns) : end_ns);
	uint64_t throttled_ns = take_throttled(maker, waiter, queued_ns);

	vec_each (share, &waiter->timesheet.shares)
		add_blocked(maker, waiter, share);
	add_queued(maker, waiter, runs_briefly, WAIT_THROTTLED, throttled_ns);
	add_queued(maker, waiter, runs_briefly, WAIT_RUN_QUEUE, queued_ns - throttled_ns);
	waiter->timesheet.shares.count = 0;
}

void wait_cells_add(const struct wait_closing *closing, struct interval *interval)
{
	struct cell_maker maker = { closing, interval };

	keyset_init(&maker.running, sizeof(uint32_t), sizeof(struct running_thread));
	find_running_threads(&maker);
	throttling_end_interval(closing->throttling);
	waiters_find_deadlocks(closing->waiters);
	for (uint32_t i = 0; i < closing->waiters->by_tid.count; i++)
		close_waiter(&maker, waiters_at(closing->waiters, i));
	interval->cells = mem_resize(interval->cells, interval->cell_count + maker.cells.count,
				     sizeof *interval->cells);
	vec_each (cell, &maker.cells)
		interval->cells[interval->cell_count++] = *cell;
	vec_deinit(&maker.cells);
	keyset_deinit(&maker.running);
}
