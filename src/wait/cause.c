#include "cause.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "samptop/base/clock.h"
#include "samptop/base/text.h"
#include "syscalls.h"

#define LOCKS_PERIOD_NS (200 * NS_PER_MS)
#define SOCKETS_PERIOD_NS (100 * NS_PER_MS)
/* Reading the sockets takes at most one part in so many of a CPU. The first few that miss are
 * exempt, since a brief connection can be gone before the list is read. */
enum { SOCKETS_TIME_SHARE = 600, FREE_SOCKET_MISSES = 8 };
/* FUTEX_LOCK_PI2, which some headers lack. */
enum { LOCK_PI_MONOTONIC = 13 };
/* In glibc, a plain lock with waiters, and the bit by which an rwlock's futexes tell of theirs. */
enum { LOCK_CONTENDED = 2, RWLOCK_FUTEX_USED = 2 };
/* How many words after the futex glibc keeps the holder: of a mutex, and of an rwlock for those
 * that wait for its phase to change, and for writers behind a writer. */
enum { MUTEX_OWNER = 2, RWLOCK_WRITER_FROM_PHASE = 4, RWLOCK_WRITER_FROM_WRITERS = 3 };

ssize_t thread_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is not one of our addresses. */
	struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
}

void slow_tables_deinit(struct slow_tables *tables)
{
	vec_deinit(&tables->locks);
	socket_table_deinit(&tables->sockets);
}

static bool inherits_priority(const struct thread_syscall *call)
{
	int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;

	return operation == FUTEX_LOCK_PI || operation == LOCK_PI_MONOTONIC;
}

static void read_futex_holders(struct blockage *blockage, struct proc_task task)
{
	struct wait_cause *cause = &blockage->cause;
	uint32_t expected = (uint32_t)blockage->call.arguments[2];
	uint32_t words[RWLOCK_WRITER_FROM_PHASE + 1] = { 0 };
	/* Robust mutexes, and those that inherit priority. In musl's plain ones it is EBUSY. */
	bool word_has_tid = inherits_priority(&blockage->call) ||
			    (expected & FUTEX_WAITERS && (expected & FUTEX_TID_MASK) != EBUSY);

	if (!word_has_tid && (expected & ~1U) != RWLOCK_FUTEX_USED)
		return;
	thread_read_memory(task.tid, cause->address, words, sizeof words);
	if (word_has_tid)
		cause->mutex_holder = words[0] & FUTEX_TID_MASK;
	else if (expected == LOCK_CONTENDED)
		cause->mutex_holder = words[0] ? words[MUTEX_OWNER] : 0;
	if (!word_has_tid)
		cause->rwlock_holder =
			words[cause->address % sizeof(uint64_t) ? RWLOCK_WRITER_FROM_WRITERS
								: RWLOCK_WRITER_FROM_PHASE];
}

static void examine_futex(struct blockage *blockage, struct proc_task task)
{
	const uint64_t *arguments = blockage->call.arguments;
	struct wait_cause *cause = &blockage->cause;

	cause->futex = true;
	cause->reason = inherits_priority(&blockage->call) ? WAIT_LOCK : WAIT_CONDITION;
	cause->address = arguments[0];
	cause->contended = ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
			   (uint32_t)arguments[2] == LOCK_CONTENDED;
	cause->shared = !(arguments[1] & FUTEX_PRIVATE_FLAG);
	cause->timed = arguments[3];
	read_futex_holders(blockage, task);
}

static void find_socket_role(struct blockage *blockage, struct proc_task task,
			     struct slow_tables *tables, uint64_t now_ns)
{
	static const uint32_t flags[] = { [SOCKET_LISTENING] = DETAIL_LISTENING,
					  [SOCKET_ACCEPTED] = DETAIL_ACCEPTED,
					  [SOCKET_OPENED] = DETAIL_OPENED };
	enum socket_role role = socket_table_role(&tables->sockets, blockage->socket);

	/* The same call on the next connection. */
	if (!role && now_ns < tables->sockets_due_ns && tables->asked.tid == (uint32_t)task.tid &&
	    tables->asked.sp == blockage->call.sp && tables->asked.pc == blockage->call.pc)
		role = tables->asked.role;
	blockage->cause.new_socket = !role && now_ns < tables->sockets_due_ns;
	if (blockage->cause.new_socket)
		return;
	if (!role) {
		uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		socket_table_deinit(&tables->sockets);
		socket_table_init(&tables->sockets, task);
		uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

		role = socket_table_role(&tables->sockets, blockage->socket);
		tables->asked.tid = (uint32_t)task.tid;
		tables->asked.sp = blockage->call.sp;
		tables->asked.pc = blockage->call.pc;
		tables->asked.role = role;
		if (!role && ++tables->socket_misses <= FREE_SOCKET_MISSES)
			cost_ns = 0;
		tables->sockets_due_ns =
			now_ns + MAX(SOCKETS_PERIOD_NS, cost_ns * SOCKETS_TIME_SHARE);
	}
	blockage->cause.flags |= flags[role];
	blockage->socket = 0;
}

/* WAIT_OTHER for a path, which may be that of a FIFO or a device. */
static enum wait_reason examine_fd(struct blockage *blockage, struct proc_task task, int fd)
{
	static const struct {
		const char *prefix;
		enum wait_reason reason;
	} kinds[] = {
		{ "socket:[", WAIT_NETWORK },
		{ "pipe:[", WAIT_PIPE },
		{ "anon_inode:[eventfd]", WAIT_CONDITION },
		{ "anon_inode:[timerfd]", WAIT_SLEEP },
		{ "anon_inode:[signalfd]", WAIT_SLEEP },
		{ "anon_inode:", WAIT_POLL },
	};
	char target[FD_TARGET_SIZE];

	thread_state_fd_target(task, fd, target);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!text_starts_with(target, kinds[i].prefix))
			continue;
		if (kinds[i].reason == WAIT_NETWORK)
			blockage->socket =
				(uint32_t)strtoul(target + strlen(kinds[i].prefix), NULL, 10);
		return kinds[i].reason;
	}
	return WAIT_OTHER;
}

/* A client with a timeout waits for its reply so. */
static void examine_poll(struct blockage *blockage, struct proc_task task)
{
	struct pollfd only;

	if (blockage->call.arguments[1] == 1 &&
	    thread_read_memory(task.tid, blockage->call.arguments[0], &only, sizeof only) ==
		    sizeof only)
		examine_fd(blockage, task, only.fd);
}

static bool is_file_lock(const struct thread_syscall *call, const struct known_call *known)
{
	return strcmp(known->name, "flock") == 0 || call->arguments[1] == F_SETLKW ||
	       call->arguments[1] == F_OFD_SETLKW;
}

/* A list that is older than the wait may name an earlier holder, so it is never used. */
static void find_file_holder(struct blockage *blockage, struct proc_task task,
			     struct slow_tables *tables, uint64_t now_ns)
{
	struct wait_cause *cause = &blockage->cause;
	struct proc_stat stat;

	if (now_ns >= tables->locks_due_ns) {
		file_locks_read(&tables->locks, task.proc);
		tables->locks_due_ns = now_ns + LOCKS_PERIOD_NS;
	}
	if (blockage->locks_due_ns == tables->locks_due_ns)
		return;
	blockage->locks_due_ns = tables->locks_due_ns;
	uint64_t inode = thread_state_fd_inode(task, (int)blockage->call.arguments[0]);
	struct proc_task holder =
		proc_process(task.proc, (pid_t)file_locks_holder(&tables->locks, task.pid, inode));
	/* flock's lock outlives the process that took it, if others have the file open. */
	bool lives = holder.pid && procfs_stat(holder, &stat) &&
		     procfs_name(holder, cause->file_holder_name);

	cause->file_holder_alone = lives && stat.thread_count == 1;
	/* Between the threads of one process, nothing tells which it is. */
	cause->file_holder = lives && holder.pid != task.pid ? holder.pid : 0;
}

static enum wait_reason reason_in_kernel(struct proc_task task, char state, bool *futex)
{
	char wchan[WCHAN_SIZE];
	struct proc_status status;

	thread_state_wchan(task, wchan);
	enum wait_reason reason = wchan_reason(wchan);

	*futex = strstr(wchan, "futex");
	if (reason == WAIT_OTHER && !state && procfs_status(task, &status))
		state = status.state;
	if (state == 'T' || state == 't')
		return WAIT_STOPPED;
	/* The kernel, too, counts that as waiting for a disk, unless it knows better. */
	return reason == WAIT_OTHER && state == 'D' && !strstr(wchan, "userfault") ? WAIT_DISK
										   : reason;
}

void blockage_init_blind(struct blockage *blockage, struct proc_task task, char state)
{
	bool futex;

	*blockage = (struct blockage){ .cause.reason = reason_in_kernel(task, state, &futex) };
	blockage->cause.call = futex ? "futex" : NULL;
}

/* A stopped thread goes on showing the call that it was in. */
static void check_for_stop(struct blockage *blockage, struct proc_task task)
{
	char wchan[WCHAN_SIZE];

	blockage->lacks_wchan = false;
	thread_state_wchan(task, wchan);
	if (wchan_reason(wchan) == WAIT_STOPPED)
		*blockage = (struct blockage){ .cause.reason = WAIT_STOPPED };
}

/* Returns whether that has told the reason. */
static bool examine_call(struct blockage *blockage, struct proc_task task,
			 const struct known_call *known)
{
	struct wait_cause *cause = &blockage->cause;

	switch (known->kind) {
	case CALL_ON_FD:
		cause->reason = examine_fd(blockage, task, (int)blockage->call.arguments[0]);
		return cause->reason != WAIT_OTHER;
	case CALL_FUTEX:
		examine_futex(blockage, task);
		break;
	case CALL_POLL:
		examine_poll(blockage, task);
		break;
	case CALL_ACCEPT:
		cause->flags = DETAIL_LISTENING;
		break;
	case CALL_CONNECT:
		cause->flags = DETAIL_OPENED;
		break;
	case CALL_FILE_LOCK:
		return blockage->is_file_lock = is_file_lock(&blockage->call, known);
	case CALL_VAGUE:
		return false;
	case CALL_PLAIN:
		break;
	}
	return true;
}

static void ask_slow_tables(struct blockage *blockage, struct proc_task task,
			    struct slow_tables *tables, uint64_t now_ns)
{
	if (blockage->socket)
		find_socket_role(blockage, task, tables, now_ns);
	if (blockage->is_file_lock)
		find_file_holder(blockage, task, tables, now_ns);
}

void blockage_init(struct blockage *blockage, struct proc_task task,
		   const struct thread_syscall *call, bool suspect_stop, struct slow_tables *tables,
		   uint64_t now_ns)
{
	const struct known_call *known = syscall_find(syscall_is_narrow(call) ? -1 : call->number);
	bool futex;

	*blockage = (struct blockage){ { known->reason, known->name },
				       *call,
				       .locks_due_ns = tables->locks_due_ns };
	blockage->lacks_wchan = examine_call(blockage, task, known);
	if (!blockage->lacks_wchan) {
		blockage->cause.reason = reason_in_kernel(task, 0, &futex);
		/* One that a signal has interrupted goes on under another number. */
		if (futex && call->number >= 0 && !syscall_is_narrow(call))
			examine_futex(blockage, task);
		blockage->cause.futex |= futex;
	} else if (suspect_stop) {
		check_for_stop(blockage, task);
	}
	ask_slow_tables(blockage, task, tables, now_ns);
}

void blockage_update(struct blockage *blockage, struct proc_task task, struct slow_tables *tables,
		     uint64_t now_ns)
{
	if (blockage->lacks_wchan)
		check_for_stop(blockage, task);
	if (blockage->cause.address)
		read_futex_holders(blockage, task);
	ask_slow_tables(blockage, task, tables, now_ns);
}
