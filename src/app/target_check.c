#include "target_check.h"

#include <unistd.h>

#include "samptop/os/cgroup.h"

static bool check_pid(pid_t pid, const struct kernel *kernel, const struct rights *rights,
		      struct error *err)
{
	struct proc_status status;

	if (!procfs_status(proc_process(kernel->proc, pid), &status))
		return error_usage(
			err, "-p: there is no process %d; 'pgrep NAME' finds a program's pid", pid);
	if (status.pid != (uint32_t)pid)
		return error_usage(err,
				   "-p: %d is a thread of process %u; use -p %u --where TID=%d",
				   pid, status.pid, status.pid, pid);
	if (!rights->whole_cpus && status.real_uid != getuid())
		return error_set(err, "-p: process %d is another user's; run samptop with sudo",
				 pid);
	return true;
}

static bool check_cpus(const struct cpuset *wanted, const struct kernel *kernel, struct error *err)
{
	struct cpuset online;

	if (!cpuset_read_online(&online, kernel->sys, err))
		return false;
	AUTO_FREE char *list = cpuset_format(&online);

	for (int cpu = -1; (cpu = cpuset_next(wanted, cpu)) >= 0;)
		if (!cpuset_has(&online, cpu))
			return error_usage(err, "-C: there is no CPU %d online; choose from %s",
					   cpu, list);
	return true;
}

bool target_check(struct options *options, const struct kernel *kernel, const struct rights *rights,
		  struct error *err)
{
	struct target *target = &options->target;

	vec_each (pid, &target->pids)
		if (!check_pid(*pid, kernel, rights, err))
			return false;
	if (options->cpus && !check_cpus(options->cpus, kernel, err))
		return false;
	if (target->by_user && !rights->whole_cpus && target->uid != getuid())
		return error_set(err, "-u: to watch another user, run samptop with sudo");
	if (!target->cgroup)
		return true;
	AUTO_FREE char *given = target->cgroup;

	target->cgroup = cgroup_find(kernel->proc, given);
	return target->cgroup ||
	       error_usage(
		       err,
		       "--in-cgroup: there is no cgroup %s; /proc/PID/cgroup shows that of a process",
		       given);
}
