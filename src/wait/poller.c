/* The rounds of looks. One worker at a time owns the roster. While it is in a look it owns
 * nothing but that thread's watch, so one that hangs there can be left behind. */
#include "samptop/wait/poller.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pace.h"
#include "roster.h"
#include "samptop/base/clock.h"
#include "samptop/base/rng.h"
#include "samptop/base/thread.h"

#define DEFAULT_BUDGET 0.02
/* The rest of the budget is for naming and keeping what the looks find. */
#define SHARE_FOR_LOOKS 0.5
/* A thread that has not run for so long is dormant. */
#define DORMANT_NS NS_PER_S
/* A round gives dormant threads this much time, and half as much as the active ones took. */
#define DORMANT_LEAST_NS (50 * NS_PER_US)
/* First looks at a crowd of threads, as at the start, draw on a reserve beside the budget. */
#define RESERVE_NS (2 * NS_PER_S)
enum { CROWD = 64, RESERVE_TIME_SHARE = 1000 };
#define HANG_NS (300 * NS_PER_MS)
#define LAST_HANG_NS (100 * NS_PER_MS)
/* No more is kept for a resolver that falls behind. */
enum { MAX_PENDING_BYTES = 64 << 20, ROUND_BYTES = 256 << 10 };
enum { URGENT_NICENESS = -10 };
#define LEFT_BEHIND UINT64_MAX

struct poll_worker {
	/* The thread's and the poller's. */
	atomic_uint refs;
	pthread_t thread;
	struct poller *poller;
	/* When its look began, on CLOCK_MONOTONIC; 0 between looks; or LEFT_BEHIND. */
	_Atomic uint64_t looking_ns;
	/* In a look, what it is at. */
	struct roster_entry *entry;
	uint32_t pid;
	struct slow_tables tables;
	struct look *look;
};

struct poll_order {
	uint32_t pid, tid; /* pid 0: forget it */
};

struct poller {
	struct poller_options options;
	uint64_t start_ns;
	uint32_t own_pid;
	struct poll_worker *worker;
	atomic_bool stopping;
	_Atomic uint64_t period_ns;

	/* The worker's. */
	struct roster roster;
	struct look_request request;
	struct strbuf round;
	struct rng rng;
	struct pace pace;
	double reserve_ns;
	/* Those that were left behind, and have not returned. */
	VEC(struct poll_worker *) hung;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	VEC(struct poll_order) orders;
	struct look_round *first, *last;
	size_t pending_bytes;
};

static uint64_t now_ns(const struct poller *poller)
{
	return poller->options.kernel->ops->now(poller->options.kernel);
}

static void worker_unref(struct poll_worker *worker)
{
	if (atomic_fetch_sub(&worker->refs, 1) > 1)
		return;
	slow_tables_deinit(&worker->tables);
	free(worker->look);
	free(worker);
}

static bool hangs(const struct poller *poller, uint32_t pid)
{
	vec_each (worker, &poller->hung)
		if ((*worker)->pid == pid)
			return true;
	return false;
}

static void drop_returned_workers(struct poller *poller)
{
	for (size_t i = poller->hung.count; i-- > 0;) {
		if (poller->hung.items[i]->refs > 1)
			continue;
		worker_unref(poller->hung.items[i]);
		poller->hung.items[i] = poller->hung.items[--poller->hung.count];
	}
}

static void hand_over_round(struct poller *poller)
{
	size_t size = poller->round.length;

	if (!size)
		return;
	struct look_round *round = mem_resize(NULL, 1, sizeof *round + size);

	*round = (struct look_round){ NULL, now_ns(poller), size };
	memcpy(round->bytes, poller->round.data, size);
	strbuf_truncate(&poller->round, 0);
	pthread_mutex_lock(&poller->lock);
	*(poller->first ? &poller->last->next : &poller->first) = round;
	poller->last = round;
	poller->pending_bytes += size;
	pthread_mutex_unlock(&poller->lock);
}

static void file_look(struct poller *poller, struct roster_entry *entry, struct look *look)
{
	struct roster *roster = &poller->roster;

	if (entry->born_ns || look->born_ns < poller->start_ns)
		look->born_ns = entry->born_ns;
	/* A crowd that has just been found is mostly idle. */
	if (look->kind == LOOK_RUNNABLE ||
	    (look->kind == LOOK_BLOCKED &&
	     (entry->rank != ROSTER_NEW || roster->counts[ROSTER_NEW] < CROWD)))
		entry->ran_ns = look->time_ns;
	strbuf_append(&poller->round, look, look_size(look));
	if (poller->round.length > ROUND_BYTES)
		hand_over_round(poller);
	if (look->kind == LOOK_GONE) {
		roster_remove(roster, entry);
		return;
	}
	roster_move(roster, entry,
		    look->time_ns - entry->ran_ns < DORMANT_NS ? ROSTER_ACTIVE : ROSTER_DORMANT);
	thread_watch_keep_files(entry->watch, entry->files);
}

/* Does not return if the worker is left behind meanwhile. */
static void look_at(struct poll_worker *worker, struct roster_entry *entry)
{
	struct poller *poller = worker->poller;
	struct look_request request = poller->request;

	if (!entry->watch)
		entry->watch = thread_watch_new(
			(struct proc_task){ poller->roster.proc, entry->pid, entry->tid });
	struct thread_watch *watch = entry->watch;

	request.helper = poller->options.helper;
	request.now_ns = now_ns(poller);
	request.closely = entry->rank == ROSTER_ACTIVE;
	request.gently = hangs(poller, entry->pid);
	worker->entry = entry;
	worker->pid = entry->pid;
	atomic_store(&worker->looking_ns, clock_ns(CLOCK_MONOTONIC));
	thread_watch_look(watch, &request, &worker->tables, worker->look);
	if (atomic_exchange(&worker->looking_ns, 0) == LEFT_BEHIND) {
		thread_watch_free(watch);
		worker_unref(worker);
		pthread_exit(NULL);
	}
	file_look(poller, entry, worker->look);
}

/* Takes at most `count` of a queue in turn, and no more after the deadline. */
static void look_at_queue(struct poll_worker *worker, enum roster_rank rank, size_t count,
			  uint64_t deadline_ns)
{
	struct poller *poller = worker->poller;

	for (count = MIN(count, poller->roster.counts[rank]); count && !poller->stopping; count--) {
		look_at(worker, TAILQ_FIRST(&poller->roster.queues[rank]));
		if (deadline_ns && clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return;
	}
}

/* Returns the CPU time that was drawn from the reserve. */
static uint64_t look_at_new_threads(struct poll_worker *worker)
{
	struct poller *poller = worker->poller;

	if (poller->roster.counts[ROSTER_NEW] <= CROWD || poller->reserve_ns <= 0) {
		look_at_queue(worker, ROSTER_NEW, CROWD, 0);
		return 0;
	}
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	look_at_queue(worker, ROSTER_NEW, SIZE_MAX,
		      clock_ns(CLOCK_MONOTONIC) + 4 * PACE_BEST_PERIOD_NS);
	uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	poller->reserve_ns -= (double)cost_ns;
	return cost_ns;
}

/* Returns the same. */
static uint64_t take_round(struct poll_worker *worker)
{
	struct poller *poller = worker->poller;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	drop_returned_workers(poller);
	look_at_queue(worker, ROSTER_ACTIVE, SIZE_MAX, 0);
	uint64_t active_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

	look_at_queue(worker, ROSTER_DORMANT, SIZE_MAX,
		      start_ns + active_ns + DORMANT_LEAST_NS + active_ns / 2);
	roster_search(&poller->roster, now_ns(poller));
	uint64_t reserved_ns = look_at_new_threads(worker);

	hand_over_round(poller);
	return reserved_ns;
}

/* With the lock held. */
static void follow_orders(struct poller *poller)
{
	struct roster *roster = &poller->roster;

	vec_each (order, &poller->orders) {
		struct roster_entry *entry = roster_find(roster, order->tid);

		if (entry && entry->pid != order->pid) {
			roster_remove(roster, entry);
			entry = NULL;
		}
		if (!entry && order->pid)
			roster_add(roster, order->pid, order->tid);
		else if (entry && entry->rank == ROSTER_DORMANT)
			roster_move(roster, entry, ROSTER_ACTIVE);
	}
	poller->orders.count = 0;
}

/* The pauses vary, so that they keep step with no program. Returns whether there is room for
 * another round. */
static bool pause_after_round(struct poller *poller, uint64_t cost_ns)
{
	double period_ns = pace_after_round(&poller->pace, cost_ns);
	uint64_t due_ns =
		clock_ns(CLOCK_MONOTONIC) + (uint64_t)(period_ns * (0.5 + rng_unit(&poller->rng)));
	struct timespec due = { (time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S) };

	poller->period_ns = (uint64_t)period_ns;
	poller->reserve_ns = MIN(poller->reserve_ns + period_ns / RESERVE_TIME_SHARE, RESERVE_NS);
	pthread_mutex_lock(&poller->lock);
	while (!poller->stopping && pthread_cond_timedwait(&poller->wake, &poller->lock, &due) == 0)
		continue;
	follow_orders(poller);
	bool has_room = poller->pending_bytes < MAX_PENDING_BYTES;

	pthread_mutex_unlock(&poller->lock);
	return has_room;
}

static void *work(void *argument)
{
	struct poll_worker *worker = argument;
	struct poller *poller = worker->poller;
	uint64_t paid_ns = 0, cost_ns = 0;

	/* A look that has to wait for a CPU mostly gets one when a thread has just blocked. */
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, URGENT_NICENESS);
	while (!poller->stopping) {
		if (pause_after_round(poller, cost_ns))
			paid_ns += take_round(worker);
		cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - paid_ns;
		paid_ns += cost_ns;
	}
	worker_unref(worker);
	return NULL;
}

static void start_worker(struct poller *poller)
{
	struct poll_worker *worker = mem_new(1, sizeof *worker);

	atomic_init(&worker->refs, 2);
	worker->poller = poller;
	worker->look = mem_resize(NULL, 1, sizeof *worker->look + LOOK_MAX_STACK_BYTES);
	worker->thread = thread_start("samptop-wait", work, worker);
	poller->worker = worker;
}

/* True if the worker's look has taken so long. The roster is then the caller's. */
static bool leave_worker_behind(struct poller *poller, uint64_t patience_ns)
{
	struct poll_worker *worker = poller->worker;
	uint64_t since_ns = atomic_load(&worker->looking_ns);

	if (!since_ns || clock_ns(CLOCK_MONOTONIC) - since_ns < patience_ns ||
	    !atomic_compare_exchange_strong(&worker->looking_ns, &since_ns, LEFT_BEHIND))
		return false;
	pthread_detach(worker->thread);
	worker->entry->watch = NULL;
	vec_push(&poller->hung, worker);
	return true;
}

void poller_supervise(struct poller *poller)
{
	if (leave_worker_behind(poller, HANG_NS))
		start_worker(poller);
}

bool poller_check(const struct kernel *kernel, struct error *err)
{
	struct proc_task self = proc_process(procfs_for_our_pids(kernel->proc), getpid());
	AUTO_CLOSE int fd = thread_state_open(self, "schedstat");

	return fd >= 0 ||
	       error_set(err,
			 "cannot collect waits: /proc/PID/schedstat: %s; that takes a kernel with "
			 "CONFIG_SCHED_INFO, and a /proc of this pid namespace",
			 strerror(errno));
}

struct poller *poller_new(const struct poller_options *options, uint64_t start_ns)
{
	struct poller *poller = mem_new(1, sizeof *poller);
	struct kernel *kernel = options->kernel;
	const char *proc = procfs_for_our_pids(kernel->proc);
	uint64_t quarter_of_files = kernel->ops->raise_file_limit(kernel) / 4;

	poller->options = *options;
	poller->pace = pace_start(SHARE_FOR_LOOKS *
				  (options->budget > 0 ? options->budget : DEFAULT_BUDGET));
	poller->start_ns = poller->rng.state = start_ns;
	poller->own_pid = (uint32_t)getpid();
	poller->period_ns = PACE_BEST_PERIOD_NS;
	poller->reserve_ns = RESERVE_NS;
	poller->request.own_only = options->unprivileged;
	poller->request.pid_namespace = thread_state_namespace(proc_process(proc, getpid()), "pid");
	roster_init(&poller->roster, proc, quarter_of_files * (options->unprivileged ? 1 : 3),
		    now_ns(poller));
	pthread_mutex_init(&poller->lock, NULL);
	thread_cond_init(&poller->wake);
	start_worker(poller);
	return poller;
}

static void end_worker(struct poller *poller)
{
	pthread_mutex_lock(&poller->lock);
	poller->stopping = true;
	pthread_cond_signal(&poller->wake);
	pthread_mutex_unlock(&poller->lock);
	while (poller->worker->refs > 1) {
		if (leave_worker_behind(poller, LAST_HANG_NS))
			return;
		usleep(200);
	}
	pthread_join(poller->worker->thread, NULL);
	worker_unref(poller->worker);
}

void poller_free(struct poller *poller)
{
	if (!poller)
		return;
	end_worker(poller);
	for (struct look_round *round; (round = poller_take(poller, UINT64_MAX));)
		free(round);
	vec_each (worker, &poller->hung)
		worker_unref(*worker);
	vec_deinit(&poller->hung);
	vec_deinit(&poller->orders);
	strbuf_deinit(&poller->round);
	roster_deinit(&poller->roster);
	pthread_cond_destroy(&poller->wake);
	pthread_mutex_destroy(&poller->lock);
	free(poller);
}

void poller_watch(struct poller *poller, uint32_t pid, uint32_t tid)
{
	if (pid == poller->own_pid)
		return;
	pthread_mutex_lock(&poller->lock);
	vec_push(&poller->orders, (struct poll_order){ pid, tid });
	pthread_mutex_unlock(&poller->lock);
}

void poller_forget(struct poller *poller, uint32_t tid)
{
	poller_watch(poller, 0, tid);
}

struct look_round *poller_take(struct poller *poller, uint64_t until_ns)
{
	pthread_mutex_lock(&poller->lock);
	struct look_round *round = poller->first;

	if (round && round->end_ns > until_ns)
		round = NULL;
	if (round) {
		poller->first = round->next;
		poller->pending_bytes -= round->size;
	}
	pthread_mutex_unlock(&poller->lock);
	return round;
}

uint64_t poller_period_ns(const struct poller *poller)
{
	return poller->period_ns;
}
