#include "target_check.h"

#include <string.h>
#include <unistd.h>

#include "samptop/base/keyset.h"
#include "samptop/os/cgroup.h"

static bool check_pid(pid_t pid, const struct kernel *kernel, const struct rights *rights,
		      struct error *err)
{
	struct proc_status status;

	if (!procfs_status(proc_process(kernel->proc, pid), &status))
		return error_usage(err, "-p: there is no process %d; -p takes a program's name too",
				   pid);
	if (status.pid != (uint32_t)pid)
		return error_usage(err,
				   "-p: %d is a thread of process %u; use -p %u --where TID=%d",
				   pid, status.pid, status.pid, pid);
	if (!rights->whole_cpus && status.real_uid != getuid())
		return error_set(err, "-p: process %d is another user's; run samptop with sudo",
				 pid);
	return true;
}

/* By the process's name, which the kernel cuts short, or by its program as the command line has it.
 */
static bool is_named(struct proc_task process, const char *wanted, struct strlist *other_names)
{
	char name[TASK_NAME_SIZE];

	if (!procfs_name(process, name))
		return false;
	if (strcmp(name, wanted) == 0)
		return true;
	strlist_add(other_names, name);
	AUTO_FREE char *command = procfs_command(process);

	if (!command)
		return false;
	command[strcspn(command, " ")] = '\0';
	return strcmp(command, wanted) == 0 || strcmp(basename(command), wanted) == 0 ||
	       (strlen(name) == PROCESS_NAME_LENGTH && text_starts_with(wanted, name));
}

static bool refuse_program(const char *wanted, const struct strlist *names, struct error *err)
{
	struct nearest nearest = { .wanted = wanted };

	vec_each (name, names)
		nearest_offer(&nearest, *name);
	vec_each (name, names)
		if (!nearest.best && strcasestr(*name, wanted))
			nearest.best = *name;
	if (nearest.best)
		return error_usage(err, "-p: no process is named '%s'; did you mean %s?", wanted,
				   nearest.best);
	return error_usage(err, "-p: no process is named '%s'; 'ps -e' lists those that there are",
			   wanted);
}

struct named_process {
	uint32_t pid, parent_pid;
};

/* A process whose parent has the name too is watched as that one's child. */
static bool add_program(const char *wanted, struct target *target, const struct kernel *kernel,
			const struct rights *rights, struct error *err)
{
	AUTO(strlist_deinit) struct strlist other_names = { 0 };
	AUTO(keyset_deinit) struct keyset found;
	struct id_list all = { 0 };
	struct proc_status status;
	bool forbidden = false;

	keyset_init(&found, sizeof(uint32_t), sizeof(struct named_process));
	procfs_list_processes(kernel->proc, &all);
	vec_each (pid, &all) {
		struct proc_task process = proc_process(kernel->proc, (pid_t)*pid);

		if (*pid == (uint32_t)getpid() || !is_named(process, wanted, &other_names) ||
		    !procfs_status(process, &status))
			continue;
		if (!rights->whole_cpus && status.real_uid != getuid()) {
			forbidden = true;
			continue;
		}
		uint32_t index = keyset_add(&found, pid, NULL);

		((struct named_process *)keyset_item(&found, index))->parent_pid =
			status.parent_pid;
	}
	vec_deinit(&all);
	for (uint32_t i = 0; i < found.count; i++) {
		const struct named_process *process = keyset_item(&found, i);

		if (keyset_find(&found, &process->parent_pid) == KEYSET_NONE)
			vec_push(&target->pids, (pid_t)process->pid);
	}
	if (found.count)
		return true;
	return forbidden ? error_set(err, "-p: %s is another user's; run samptop with sudo", wanted)
			 : refuse_program(wanted, &other_names, err);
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
	options->given_pids = target->pids.count;
	vec_each (name, &options->programs)
		if (!add_program(*name, target, kernel, rights, err))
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
