#include "attach.h"

#include <errno.h>
#include <unistd.h>

#include "perf_attr.h"
#include "samptop/os/procfs.h"

/* The kernel's highest pid_max. Only the pages of the bitmap that are used take memory. */
enum { TID_LIMIT = 1 << 22, MAX_ANCESTORS = 256 };

#define REMEDY "run samptop with sudo, or give it CAP_PERFMON"

void attach_init(struct attach_state *attach)
{
	*attach = (struct attach_state){ .attached = mem_new(TID_LIMIT / 64, sizeof(uint64_t)) };
}

void attach_deinit(struct attach_state *attach)
{
	free(TAKE(attach->attached));
	vec_deinit(&attach->found);
	vec_deinit(&attach->fresh);
}

void attach_mark(struct attach_state *attach, uint32_t tid, bool attached)
{
	if (!attach->attached || tid >= TID_LIMIT)
		return;
	attach->attached[tid / 64] &= ~(UINT64_C(1) << tid % 64);
	attach->attached[tid / 64] |= (uint64_t)attached << tid % 64;
}

static bool is_attached(const struct attach_state *attach, pid_t tid)
{
	return attach && tid < TID_LIMIT && attach->attached[tid / 64] >> tid % 64 & 1;
}

static bool is_named(const struct target *target, pid_t pid)
{
	vec_each (named, &target->pids)
		if (*named == pid)
			return true;
	return false;
}

static bool is_wanted(const struct attach_state *earlier, const struct target *target,
		      const struct kernel *kernel, pid_t pid)
{
	struct proc_stat stat;

	if (is_named(target, pid))
		return true;
	if (!procfs_is_owned_by(proc_process(kernel->proc, pid), geteuid()))
		return false;
	for (int depth = 0; pid > 0 && depth < MAX_ANCESTORS; depth++) {
		if (!target->pids.count || is_named(target, pid) || is_attached(earlier, pid))
			return true;
		pid = procfs_stat(proc_process(kernel->proc, pid), &stat) ? (pid_t)stat.parent_pid
									  : 0;
	}
	return false;
}

/* Returns whether there were any. */
static bool find_threads(struct attach_state *attach, const struct kernel *kernel, pid_t pid)
{
	struct id_list tids = { 0 };
	size_t before = attach->found.count;

	procfs_list_threads(kernel->proc, (uint32_t)pid, &tids);
	vec_each (tid, &tids)
		if (!is_attached(attach, (pid_t)*tid))
			vec_push(&attach->found, (pid_t)*tid);
	vec_deinit(&tids);
	return attach->found.count > before;
}

void attach_search(struct attach_state *attach, const struct attach_state *earlier,
		   const struct target *target, const struct kernel *kernel)
{
	struct id_list pids = { 0 };
	size_t kept = 0;

	procfs_list_processes(kernel->proc, &pids);
	attach->found.count = attach->left_out = 0;
	vec_each (pid, &attach->fresh)
		if (is_attached(attach, *pid) && find_threads(attach, kernel, *pid))
			attach->fresh.items[kept++] = *pid;
	attach->fresh.count = kept;
	vec_each (pid, &pids)
		if (!is_attached(attach, (pid_t)*pid) &&
		    is_wanted(earlier ? earlier : attach, target, kernel, (pid_t)*pid) &&
		    find_threads(attach, kernel, (pid_t)*pid))
			vec_push(&attach->fresh, (pid_t)*pid);
	vec_deinit(&pids);
}

/* 0, or why a thread cannot be sampled at all. */
static int refusal_of(const struct perf_api *perf, pid_t tid)
{
	struct perf_event_attr attr = perf_attr_dummy(perf);
	int fd = perf_open(perf, &attr, tid, -1, -1);

	perf_close(perf, fd);
	return fd < 0 ? -fd : 0;
}

bool attach_found(struct attach_state *attach, struct evlist *evlist, struct error *err)
{
	struct error failure;

	vec_each (tid, &attach->found) {
		if (is_attached(attach, *tid))
			continue;
		if (evlist_attach(evlist, *tid, &failure))
			attach_mark(attach, (uint32_t)*tid, true);
		else if (errno == EMFILE && evlist->cpus.items[0].attachments.count)
			attach->left_out++;
		else if (errno == EMFILE || (errno != ESRCH && !refusal_of(evlist->perf, *tid)))
			return error_set(err, "%s", failure.text);
	}
	return true;
}

bool attach_check_target(const struct target *target, const struct perf_api *perf,
			 struct error *err)
{
	if (target->by_user && target->uid != geteuid())
		return error_set(err, "cannot sample the processes of another user: " REMEDY);
	vec_each (pid, &target->pids) {
		int refusal = refusal_of(perf, *pid);

		if (refusal == EACCES || refusal == EPERM)
			return error_set(err,
					 "cannot sample process %d, which is another user's or "
					 "protected: " REMEDY "; or add --waits, for its totals",
					 *pid);
	}
	return true;
}
