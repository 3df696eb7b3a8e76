#include "threads.h"

#include <errno.h>
#include <unistd.h>

#include "samptop/os/procfs.h"

/* The kernel's highest pid_max. Only the pages of the bitmap that are used take memory. */
enum { TID_LIMIT = 1 << 22, MAX_ANCESTORS = 256 };

#define REMEDY "run samptop with sudo, or give it CAP_PERFMON"

void threads_init(struct threads *threads)
{
	*threads = (struct threads){ .covered = mem_new(TID_LIMIT / 64, sizeof(uint64_t)) };
}

void threads_deinit(struct threads *threads)
{
	free(TAKE(threads->covered));
	vec_deinit(&threads->found);
	vec_deinit(&threads->fresh);
}

void threads_cover(struct threads *threads, uint32_t tid, bool covered)
{
	if (!threads->covered || tid >= TID_LIMIT)
		return;
	threads->covered[tid / 64] &= ~(UINT64_C(1) << tid % 64);
	threads->covered[tid / 64] |= (uint64_t)covered << tid % 64;
}

static bool is_covered(const struct threads *threads, pid_t tid)
{
	return threads && tid < TID_LIMIT && threads->covered[tid / 64] >> tid % 64 & 1;
}

/* 0 if unknown. */
static pid_t parent_of(const struct kernel *kernel, pid_t pid)
{
	struct proc_stat stat;

	return procfs_stat(proc_process(kernel->proc, pid), &stat) ? (pid_t)stat.parent_pid : 0;
}

static bool is_named(const struct target *target, pid_t pid)
{
	vec_each (named, &target->pids)
		if (*named == pid)
			return true;
	return false;
}

static bool is_wanted(const struct threads *earlier, const struct target *target,
		      const struct kernel *kernel, pid_t pid)
{
	if (is_named(target, pid))
		return true;
	if (!procfs_is_owned_by(proc_process(kernel->proc, pid), geteuid()))
		return false;
	for (int depth = 0; pid > 0 && depth < MAX_ANCESTORS; depth++) {
		if (!target->pids.count || is_named(target, pid) || is_covered(earlier, pid))
			return true;
		pid = parent_of(kernel, pid);
	}
	return false;
}

/* Returns whether there were any. */
static bool find_threads(struct threads *threads, const struct kernel *kernel, pid_t pid)
{
	struct id_list tids = { 0 };
	size_t before = threads->found.count;

	procfs_list_threads(kernel->proc, (uint32_t)pid, &tids);
	vec_each (tid, &tids)
		if (!is_covered(threads, (pid_t)*tid))
			vec_push(&threads->found, (pid_t)*tid);
	vec_deinit(&tids);
	return threads->found.count > before;
}

void threads_search(struct threads *threads, const struct threads *earlier,
		    const struct target *target, const struct kernel *kernel)
{
	struct id_list pids = { 0 };
	size_t kept = 0;

	procfs_list_processes(kernel->proc, &pids);
	threads->found.count = 0;
	vec_each (pid, &threads->fresh)
		if (is_covered(threads, *pid) && find_threads(threads, kernel, *pid))
			threads->fresh.items[kept++] = *pid;
	threads->fresh.count = kept;
	vec_each (pid, &pids)
		if (!is_covered(threads, (pid_t)*pid) &&
		    is_wanted(earlier ? earlier : threads, target, kernel, (pid_t)*pid) &&
		    find_threads(threads, kernel, (pid_t)*pid))
			vec_push(&threads->fresh, (pid_t)*pid);
	vec_deinit(&pids);
}

/* 0, or why a thread cannot be sampled at all. */
static int refusal_of(const struct host *host, pid_t tid)
{
	struct perf_event_attr attr = host_dummy_attr(host);
	int fd = host_open(host, &attr, tid, -1, -1);

	host_close(host, fd);
	return fd < 0 ? -fd : 0;
}

bool threads_attach(struct threads *threads, struct rig *rig, struct error *err)
{
	struct error failure;

	threads->left_out = 0;
	vec_each (tid, &threads->found) {
		if (is_covered(threads, *tid))
			continue;
		if (rig_attach(rig, *tid, &failure))
			threads_cover(threads, (uint32_t)*tid, true);
		else if (errno == EMFILE && rig->cpus.items[0].sites.count)
			threads->left_out++;
		else if (errno == EMFILE || (errno != ESRCH && !refusal_of(rig->host, *tid)))
			return error_set(err, "%s", failure.text);
	}
	return true;
}

bool threads_check_target(const struct target *target, const struct host *host, struct error *err)
{
	if (target->by_user && target->uid != geteuid())
		return error_set(err, "cannot sample the processes of another user: " REMEDY);
	vec_each (pid, &target->pids) {
		int refusal = refusal_of(host, *pid);

		if (refusal == EACCES || refusal == EPERM)
			return error_set(err,
					 "cannot sample process %d, which is another user's or "
					 "protected: " REMEDY,
					 *pid);
	}
	return true;
}
