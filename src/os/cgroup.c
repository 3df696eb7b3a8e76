#include "samptop/os/cgroup.h"

#include <mntent.h>
#include <string.h>
#include <sys/stat.h>

#include "samptop/base/strings.h"
#include "samptop/base/text.h"

/* What follows `folder` in `path`, or NULL if the path is not within it. */
static const char *path_below(const char *folder, const char *path)
{
	size_t length = strlen(folder);

	while (length && folder[length - 1] == '/')
		length--;
	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/')
		       ? path + length
		       : NULL;
}

bool cgroup_contains(const char *ancestor, const char *path)
{
	return path_below(ancestor, path);
}

/* The higher its rank, the better a path serves as the task's one label. */
enum cgroup_rank { RANK_NONE, RANK_ROOT, RANK_V1, RANK_V1_CPU, RANK_UNIFIED, RANK_WANTED };

static enum cgroup_rank rank_path(const char *controllers, const char *path, const char *wanted)
{
	if (wanted && strcmp(wanted, "/") != 0 && cgroup_contains(wanted, path))
		return RANK_WANTED;
	if (strcmp(path, "/") == 0)
		return RANK_ROOT;
	if (!*controllers)
		return RANK_UNIFIED;
	return strstr(controllers, "cpuacct") ? RANK_V1_CPU : RANK_V1;
}

char *cgroup_of_task(struct proc_task task, const char *wanted)
{
	AUTO_FREE char *text = procfs_cgroups(task);
	const char *best = "";
	enum cgroup_rank best_rank = RANK_NONE;

	/* Each line is `number:controllers:path`. */
	for (char *rest = text, *path; (path = strsep(&rest, "\n"));) {
		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		enum cgroup_rank rank = path ? rank_path(controllers, path, wanted) : RANK_NONE;

		if (rank > best_rank) {
			best = path;
			best_rank = rank;
		}
	}
	return text ? str_dup(best) : NULL;
}

char *cgroup_find(const char *proc, const char *given)
{
	AUTO_FREE char *table_path = str_format("%s/self/mounts", proc);
	FILE *table = setmntent(table_path, "re");
	char *found = NULL;

	for (const struct mntent *mount; table && !found && (mount = getmntent(table));) {
		if (!text_starts_with(mount->mnt_type, "cgroup"))
			continue;
		const char *inner = path_below(mount->mnt_dir, given);
		AUTO_FREE char *typed = str_format("%s/%s", mount->mnt_dir, inner ? inner : given);
		AUTO_FREE char *folder = realpath(typed, NULL);
		struct stat info;

		if (folder && stat(folder, &info) == 0 && S_ISDIR(info.st_mode) &&
		    (inner = path_below(mount->mnt_dir, folder)))
			found = str_dup(*inner ? inner : "/");
	}
	if (table)
		endmntent(table);
	return found;
}
