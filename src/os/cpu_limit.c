#include "samptop/os/cpu_limit.h"

#include <mntent.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"

enum { FILE_LIMIT = 16 * 1024 };

static char *find_path(struct proc_task task, bool *unified)
{
	AUTO_FREE char *text = procfs_cgroups(task);
	const char *found = NULL;

	*unified = true;
	for (char *rest = text, *path; *unified && (path = strsep(&rest, "\n"));) {
		AUTO(strlist_deinit) struct strlist controllers = { 0 };

		strsep(&path, ":");
		const char *names = strsep(&path, ":");

		if (!path)
			continue;
		strlist_split(&controllers, names, ',');
		*unified = strlist_find(&controllers, "cpu") < 0;
		if (!*unified || !controllers.count)
			found = path;
	}
	return str_dup(found);
}

char *cpu_limit_cgroup(struct proc_task task)
{
	bool unified;

	return find_path(task, &unified);
}

static char *find_mount(const char *proc, bool unified)
{
	AUTO_FREE char *path = str_format("%s/self/mounts", proc);
	FILE *table = setmntent(path, "re");
	struct mntent mount;
	char *found = NULL, text[BUFSIZ];

	while (table && !found && getmntent_r(table, &mount, text, sizeof text))
		if (strcmp(mount.mnt_type, unified ? "cgroup2" : "cgroup") == 0 &&
		    (unified || hasmntopt(&mount, "cpu")))
			found = str_dup(mount.mnt_dir);
	if (table)
		endmntent(table);
	return found;
}

static char *read_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = str_format("%s/%s", folder, name);

	return file_read(path, FILE_LIMIT, NULL, NULL);
}

/* The number after the first `key` in a text that may be NULL; or 0. */
static uint64_t number_after(const char *text, const char *key)
{
	const char *found = text ? strstr(text, key) : NULL;

	return found ? (uint64_t)MAX(strtoll(found + strlen(key), NULL, 10), 0) : 0;
}

/* The kernel adds up the time of every CPU on which the cgroup was throttled. In a throttled period
 * each of those either ran its part of the quota or stood still, which tells how many they were. */
static uint64_t elapsed_ns(const char *folder, bool unified, uint64_t periods, uint64_t summed_ns)
{
	AUTO_FREE char *quota = read_file(folder, unified ? "cpu.max" : "cpu.cfs_quota_us");
	AUTO_FREE char *period = unified ? NULL : read_file(folder, "cpu.cfs_period_us");
	double quota_ns = (double)(number_after(quota, "") * NS_PER_US);
	double period_ns =
		(double)((unified ? number_after(quota, " ") : number_after(period, "")) *
			 NS_PER_US);
	double cpus = periods && period_ns > 0
			      ? ((double)summed_ns / (double)periods + quota_ns) / period_ns
			      : 1;

	return (uint64_t)((double)summed_ns / MAX(cpus, 1));
}

uint64_t cpu_limit_read(struct cpu_limit *limit)
{
	uint64_t most_ns = 0;

	vec_each (level, &limit->levels) {
		AUTO_FREE char *text = read_file(level->folder, "cpu.stat");
		struct cpu_limit_level before = *level;

		level->periods = number_after(text, "\nnr_throttled ");
		level->throttled_ns = limit->unified
					      ? number_after(text, "\nthrottled_usec ") * NS_PER_US
					      : number_after(text, "\nthrottled_time ");
		if (level->throttled_ns <= before.throttled_ns)
			continue;
		uint64_t ns =
			elapsed_ns(level->folder, limit->unified, level->periods - before.periods,
				   level->throttled_ns - before.throttled_ns);

		most_ns = MAX(most_ns, ns);
	}
	return most_ns;
}

void cpu_limit_init(struct cpu_limit *limit, struct proc_task task)
{
	*limit = (struct cpu_limit){ 0 };
	AUTO_FREE char *path = find_path(task, &limit->unified);
	AUTO_FREE char *mount = path ? find_mount(task.proc, limit->unified) : NULL;

	/* A path outside our cgroup namespace begins with `/..`. */
	if (!mount || text_starts_with(path, "/.."))
		return;
	/* The mount's root counts too: in a container, that is the one with the limit. */
	for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
		*end = '\0';
		if (strcmp(path, "/") != 0)
			vec_push(&limit->levels,
				 (struct cpu_limit_level){ str_format("%s%s", mount, path) });
	}
	cpu_limit_read(limit);
}

void cpu_limit_deinit(struct cpu_limit *limit)
{
	vec_each (level, &limit->levels)
		free(level->folder);
	vec_deinit(&limit->levels);
}
