/* Finds out what may be sampled and, if nothing may, who forbids it. */
#include "samptop/os/rights.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "samptop/os/cpuset.h"
#include "samptop/os/procfs.h"

/* 0, or why a timer does not open. */
static int try_timer(struct kernel *kernel, pid_t pid, int cpu, bool kernel_mode)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attr,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
		.exclude_kernel = !kernel_mode,
		.exclude_hv = !kernel_mode,
	};
	int fd = kernel->ops->open(kernel, &attr, pid, cpu, -1);

	if (fd < 0)
		return -fd;
	kernel->ops->close(kernel, fd);
	return 0;
}

static bool under_seccomp(const struct kernel *kernel)
{
	struct proc_status status;

	return procfs_own_status(kernel->proc, &status) && status.seccomp_filter;
}

static bool explain_refusal(const struct rights *rights, const struct kernel *kernel, int cause,
			    struct error *err)
{
	bool denied = cause == EACCES || cause == EPERM;

	if (cause == EMFILE)
		return error_set(err, "cannot sample: too many open files\n"
				      "Raise the limit with `ulimit -n`.");
	if (cause == EACCES && rights->paranoid > 2)
		return error_set(
			err,
			"cannot sample: kernel.perf_event_paranoid is %d, which allows it only to root\n"
			"Do one of these:\n"
			"  sudo samptop                                 the whole system\n"
			"  sudo sysctl kernel.perf_event_paranoid=2     lets users sample their own processes\n"
			"  sudo sysctl kernel.perf_event_paranoid=0     lets users sample the whole system",
			rights->paranoid);
	if ((denied || cause == ENOSYS) && under_seccomp(kernel))
		return error_set(
			err,
			"cannot sample: a seccomp filter blocks perf_event_open, as in most containers\n"
			"Run samptop on the host, where it sees into containers, or start the container with\n"
			"  --cap-add PERFMON --cap-add SYS_PTRACE --cap-add SYSLOG\n"
			"In a systemd unit, add SystemCallFilter=perf_event_open.");
	if (denied)
		return error_set(
			err,
			"cannot sample: perf_event_open: %s\n"
			"A security module (SELinux, AppArmor) or a sandbox forbids it. Try `sudo samptop`,\n"
			"and look for the denial in `sudo dmesg` or the audit log.",
			strerror(cause));
	return error_set(
		err,
		"cannot sample: perf_event_open: %s\n"
		"samptop needs Linux 4.18 or later, built with CONFIG_PERF_EVENTS. Sandboxes\n"
		"and emulators such as gVisor, WSL 1 and qemu-user have no perf events.",
		strerror(cause));
}

bool rights_probe(struct rights *rights, struct kernel *kernel, struct error *err)
{
	struct cpuset online;

	*rights = (struct rights){
		.paranoid = (int)kernel_setting(kernel, "perf_event_paranoid", INT_MIN),
	};
	int cause = try_timer(kernel, 0, -1, false);

	if (cause)
		return explain_refusal(rights, kernel, cause, err);
	if (!cpuset_read_online(&online, kernel->sys, err))
		return error_wrap(err, "cannot find the CPUs; is /sys mounted?");
	rights->kernel_mode = !try_timer(kernel, 0, -1, true);
	rights->whole_cpus = !try_timer(kernel, -1, cpuset_next(&online, -1), false);
	return true;
}
