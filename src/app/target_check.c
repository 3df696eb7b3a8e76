#include "target_check.h"

#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "samptop/os/fields.h"

static bool check_pid(pid_t pid, const struct kernel *kernel, const struct rights *rights,
		      struct error *err)
{
	AUTO_FREE char *file = str_format("%d/status", pid);
	AUTO(strlist_deinit) struct strlist status = { 0 };

	fields_read(&status, kernel->proc, file);
	const char *process = fields_get(&status, "Tgid"), *uid = fields_get(&status, "Uid");

	if (!*process || !*uid)
		return error_usage(
			err, "-p: there is no process %d; 'pgrep NAME' finds a program's pid", pid);
	if (strtol(process, NULL, 10) != pid)
		return error_usage(err,
				   "-p: %d is a thread of process %s; use -p %s --where TID=%d",
				   pid, process, process, pid);
	if (!rights->whole_cpus && strtoul(uid, NULL, 10) != getuid())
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

/* What follows `folder` in `path`, or NULL if the path is not within it. */
static const char *path_below(const char *path, const char *folder)
{
	const char *rest = text_starts_with(path, folder) ? path + strlen(folder) : NULL;

	return rest && (!*rest || *rest == '/') ? rest : NULL;
}

/* A cgroup may be given as its folder, or as its path within a hierarchy. */
static char *find_cgroup(const char *given, const struct kernel *kernel)
{
	AUTO_FREE char *table_path = str_format("%s/self/mounts", kernel->proc);
	FILE *table = setmntent(table_path, "re");
	char *found = NULL;

	for (const struct mntent *mount; table && !found && (mount = getmntent(table));) {
		if (!text_starts_with(mount->mnt_type, "cgroup"))
			continue;
		const char *inner = path_below(given, mount->mnt_dir);
		AUTO_FREE char *typed = str_format("%s/%s", mount->mnt_dir, inner ? inner : given);
		AUTO_FREE char *folder = realpath(typed, NULL);
		struct stat info;

		if (folder && stat(folder, &info) == 0 && S_ISDIR(info.st_mode) &&
		    (inner = path_below(folder, mount->mnt_dir)))
			found = str_dup(*inner ? inner : "/");
	}
	if (table)
		endmntent(table);
	return found;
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

	target->cgroup = find_cgroup(given, kernel);
	return target->cgroup ||
	       error_usage(
		       err,
		       "--in-cgroup: there is no cgroup %s; /proc/PID/cgroup shows that of a process",
		       given);
}
