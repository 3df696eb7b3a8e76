#include "thread_watch.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "samptop/base/clock.h"

/* A look that has taken so long may have been left behind, and its helper be gone. */
#define HELPER_PATIENCE_NS (50 * NS_PER_MS)
/* What is copied of a stack whose top is unknown. */
enum { USUAL_STACK_BYTES = 64 * 1024 };
/* A thread that moves during a look is looked at again. */
enum { TRIES = 3 };
/* After so many looks at a runnable thread, it is worth asking whether it ever blocks. */
enum { RUNNABLE_STREAK = 32 };

struct thread_watch {
	struct proc_task task;
	int schedstat_fd, syscall_fd;
	bool seen, forbidden;
	/* Of the last look. */
	enum look_kind kind;
	struct proc_schedstat times;
	struct blockage blockage;
	/* The top of its own stack, or 0; and the stack pointer for which that was last sought. */
	uint64_t stack_top, top_sought_sp;
	/* When the look began, on CLOCK_MONOTONIC; and how often the helper may yet try this wait.
	 */
	uint64_t began_ns;
	unsigned helper_tries;
	unsigned runnable_looks;
	uint64_t voluntary_switches;
};

struct thread_watch *thread_watch_new(struct proc_task task)
{
	return mem_dup(&(struct thread_watch){ task, -1, -1 }, 1, sizeof(struct thread_watch));
}

static void close_file(int *fd)
{
	fd_cleanup(fd);
	*fd = -1;
}

void thread_watch_keep_files(struct thread_watch *watch, unsigned count)
{
	if (count < 2)
		close_file(&watch->syscall_fd);
	if (count < 1)
		close_file(&watch->schedstat_fd);
}

void thread_watch_free(struct thread_watch *watch)
{
	if (watch)
		thread_watch_keep_files(watch, 0);
	free(watch);
}

static bool open_file(const struct thread_watch *watch, int *fd, const char *name)
{
	if (*fd < 0)
		*fd = thread_state_open(watch->task, name);
	return *fd >= 0;
}

/* Returns whether the thread is one to watch. */
static bool meet(struct thread_watch *watch, const struct look_request *request, struct look *look)
{
	uint64_t pid_namespace = thread_state_namespace(watch->task, "pid");
	bool nested = pid_namespace && pid_namespace != request->pid_namespace;
	struct proc_status status;
	struct proc_stat stat;

	if (request->gently)
		return true;
	if (!procfs_stat(watch->task, &stat) || stat.kernel_thread || stat.exiting)
		return false;
	look->born_ns = request->now_ns - MIN(stat.age_ns, request->now_ns);
	if (!nested && !request->own_only)
		return true;
	if (!procfs_status(watch->task, &status))
		return false;
	look->pid_namespace = nested ? pid_namespace : 0;
	look->inner_tid = nested ? status.inner_tid : 0;
	return !request->own_only || status.real_uid == getuid();
}

/* Without the right to attach, or the leave to wait for it. */
static enum look_kind look_blindly(struct thread_watch *watch)
{
	struct proc_status status;

	if (!procfs_status(watch->task, &status) || status.state == 'Z' || status.state == 'X')
		return LOOK_GONE;
	if (status.state == 'R')
		return LOOK_RUNNABLE;
	blockage_init_blind(&watch->blockage, watch->task, status.state);
	return LOOK_BLOCKED;
}

static bool is_on_stack(const struct thread_watch *watch, uint64_t sp)
{
	return watch->stack_top - sp <= LOOK_MAX_STACK_BYTES;
}

/* The C library keeps a thread's list of robust futexes just above its stack. */
static uint64_t find_stack_top(struct proc_task task)
{
	struct proc_stat stat;
	void *list = NULL;
	size_t size;

	if (task.tid == task.pid)
		return procfs_stat(task, &stat) ? stat.stack_start : 0;
	syscall(SYS_get_robust_list, (pid_t)task.tid, &list, &size);
	return (uintptr_t)list;
}

static void copy_stack(struct thread_watch *watch, const struct thread_syscall *call,
		       struct look *look)
{
	if (!is_on_stack(watch, call->sp) && watch->top_sought_sp != call->sp) {
		watch->top_sought_sp = call->sp;
		watch->stack_top = find_stack_top(watch->task);
	}
	size_t size =
		is_on_stack(watch, call->sp) ? watch->stack_top - call->sp : USUAL_STACK_BYTES;
	ssize_t copied = thread_read_memory(watch->task.tid, call->sp, look + 1, size);

	watch->forbidden = copied < 0 && errno == EPERM;
	look->stack_bytes = copied > 0 ? (uint32_t)copied & ~7U : 0;
	look->sp = call->sp;
	look->pc = call->pc;
	look->machine = HOST_MACHINE;
	if (syscall_is_narrow(call))
		look->machine = HOST_MACHINE == MACHINE_X86_64 ? MACHINE_I386 : MACHINE_OTHER;
}

static enum thread_answer read_syscall(struct thread_watch *watch, struct thread_syscall *call)
{
	enum thread_answer answer = open_file(watch, &watch->syscall_fd, "syscall")
					    ? thread_state_syscall(watch->syscall_fd, call)
					    : THREAD_UNREADABLE;

	watch->forbidden = answer == THREAD_UNREADABLE && (errno == EPERM || errno == EACCES);
	return answer;
}

static bool same_times(const struct proc_schedstat *a, const struct proc_schedstat *b)
{
	return memcmp(a, b, sizeof *a) == 0;
}

static bool has_helper(const struct thread_watch *watch, const struct look_helper *helper)
{
	return helper->knows && clock_ns(CLOCK_MONOTONIC) - watch->began_ns < HELPER_PATIENCE_NS &&
	       helper->knows(helper->context, watch->task.pid);
}

static bool needs_helper(const struct thread_watch *watch, const struct look_helper *helper)
{
	return watch->helper_tries && has_helper(watch, helper);
}

static void find_runtime_lock(struct thread_watch *watch, const struct look_helper *helper,
			      const struct look *look)
{
	if (watch->blockage.cause.futex && has_helper(watch, helper))
		helper->find_lock(helper->context, look, &watch->blockage.cause);
}

static void ask_helper(struct thread_watch *watch, const struct look_helper *helper,
		       const struct look *look)
{
	find_runtime_lock(watch, helper, look);
	if (needs_helper(watch, helper))
		watch->helper_tries =
			helper->read(helper->context, look) ? 0 : watch->helper_tries - 1;
}

static enum look_kind look_afresh(struct thread_watch *watch, const struct look_request *request,
				  struct slow_tables *tables, struct look *look)
{
	/* Those that began before we did may have been stopped for long. */
	bool suspect_stop = !watch->seen || watch->blockage.cause.reason == WAIT_STOPPED;

	for (int tries = TRIES; tries; tries--) {
		struct proc_schedstat before = look->times;
		struct thread_syscall call;
		enum thread_answer answer =
			request->gently ? THREAD_UNREADABLE : read_syscall(watch, &call);

		if (answer == THREAD_RUNNABLE)
			break;
		/* Zombies have no stack, nor have io_uring's workers. */
		if (answer == THREAD_UNREADABLE || !call.sp)
			return look_blindly(watch);
		copy_stack(watch, &call, look);
		blockage_init(&watch->blockage, watch->task, &call, suspect_stop, tables,
			      request->now_ns);
		ask_helper(watch, &request->helper, look);
		if (!procfs_read_schedstat(watch->schedstat_fd, &look->times))
			return LOOK_GONE;
		if (same_times(&before, &look->times))
			return LOOK_BLOCKED;
		watch->helper_tries = TRIES;
	}
	return LOOK_RUNNABLE;
}

static bool never_blocks(struct thread_watch *watch)
{
	struct proc_status status;
	uint64_t before = watch->voluntary_switches;

	if (++watch->runnable_looks % RUNNABLE_STREAK || !procfs_status(watch->task, &status))
		return false;
	watch->voluntary_switches = status.voluntary_switches;
	return watch->runnable_looks > RUNNABLE_STREAK && status.voluntary_switches == before;
}

static enum look_kind find_kind(struct thread_watch *watch, const struct look_request *request,
				struct slow_tables *tables, struct look *look)
{
	struct thread_syscall call;

	if (!watch->seen && !meet(watch, request, look))
		return LOOK_GONE;
	if (!open_file(watch, &watch->schedstat_fd, "schedstat") ||
	    !procfs_read_schedstat(watch->schedstat_fd, &look->times))
		return LOOK_GONE;
	if (!look_is_blocked(watch->kind) || !same_times(&watch->times, &look->times)) {
		watch->helper_tries = TRIES;
		return look_afresh(watch, request, tables, look);
	}
	if (request->gently)
		return LOOK_STILL;
	/* The helper learns of a process only from the first looks at it. */
	if (watch->blockage.call.sp && needs_helper(watch, &request->helper))
		return look_afresh(watch, request, tables, look);
	/* Time in the run queue counts only once the thread has got a CPU. */
	if (request->closely && !watch->forbidden && read_syscall(watch, &call) == THREAD_RUNNABLE)
		return LOOK_RUNNABLE;
	blockage_update(&watch->blockage, watch->task, tables, request->now_ns);
	if (watch->blockage.cause.runtime_lock)
		find_runtime_lock(watch, &request->helper, look);
	return LOOK_STILL;
}

void thread_watch_look(struct thread_watch *watch, const struct look_request *request,
		       struct slow_tables *tables, struct look *look)
{
	*look = (struct look){ watch->task.pid, watch->task.tid, .time_ns = request->now_ns };
	watch->began_ns = clock_ns(CLOCK_MONOTONIC);
	look->kind = watch->kind = find_kind(watch, request, tables, look);
	watch->seen = true;
	watch->times = look->times;
	look->forbidden = watch->forbidden;
	if (look->kind != LOOK_BLOCKED)
		look->stack_bytes = 0;
	if (look_is_blocked(look->kind)) {
		look->cause = watch->blockage.cause;
		watch->runnable_looks = 0;
	} else if (look->kind == LOOK_RUNNABLE) {
		look->never_blocks = never_blocks(watch);
	}
}
