/* Decides from /proc which tasks are a user's, a cgroup's or a process's descendants. */
#include "selection.h"

#include <string.h>
#include <sys/param.h>

#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* Where the cgroup only labels a task, it is read this often, and only for so many tasks in an
 * interval, so that a storm of short-lived children costs no read each. */
enum { LABEL_REVIEW_INTERVALS = 5, LABEL_READS_PER_INTERVAL = 32 };
/* Finding a task gone costs so many more, as the next ones are likely to be gone too. */
enum { MISS_READS = 3 };

static bool cgroup_holds(const char *ancestor, const char *path)
{
	size_t length = strlen(ancestor);

	while (length && ancestor[length - 1] == '/')
		length--;
	return strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/');
}

/* With cgroup v1 a task has a path in each hierarchy. The higher the rank, the better it serves as
 * the task's one label. */
enum rank { RANK_NONE, RANK_ROOT, RANK_V1, RANK_V1_CPU, RANK_UNIFIED, RANK_WANTED };

static enum rank rank_path(const char *controllers, const char *path, const char *wanted)
{
	if (wanted && strcmp(wanted, "/") != 0 && cgroup_holds(wanted, path))
		return RANK_WANTED;
	if (strcmp(path, "/") == 0)
		return RANK_ROOT;
	if (!*controllers)
		return RANK_UNIFIED;
	return strstr(controllers, "cpuacct") ? RANK_V1_CPU : RANK_V1;
}

/* Picks from lines of `number:controllers:path`, which it cuts up. NULL if there is none. */
static const char *pick_cgroup(char *text, const char *wanted)
{
	const char *best = NULL;
	enum rank best_rank = RANK_NONE;

	for (char *path; (path = strsep(&text, "\n"));) {
		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		enum rank rank = path ? rank_path(controllers, path, wanted) : RANK_NONE;

		if (rank > best_rank) {
			best = path;
			best_rank = rank;
		}
	}
	return best;
}

/* False if the task is gone. */
static bool read_cgroup(struct standing *standing, struct proc_task task, const char *wanted)
{
	AUTO_FREE char *text = procfs_cgroups(task);
	const char *path = text ? pick_cgroup(text, wanted) : NULL;
	struct proc_stat stat;

	if (!path || (standing->cgroup && strcmp(standing->cgroup, path) == 0))
		return text;
	/* An exiting task shows the root of every v1 hierarchy, and has not moved. */
	if (standing->cgroup && (!procfs_stat(task, &stat) || stat.exiting))
		return false;
	free(standing->cgroup);
	standing->cgroup = str_dup(path);
	standing->moved = true;
	standing->cgroup_matches = wanted && cgroup_holds(wanted, path);
	return true;
}

void selection_begin_interval(struct selection *selection, uint32_t interval)
{
	selection->interval = interval;
	selection->reads_left = LABEL_READS_PER_INTERVAL;
}

static bool take_turn(struct selection *selection, const struct standing *standing)
{
	if (standing->read_at == selection->interval)
		return false;
	if (!standing->known || selection->target->by_user || selection->target->cgroup)
		return true;
	if (standing->read_at && selection->interval - standing->read_at < LABEL_REVIEW_INTERVALS)
		return false;
	if (!selection->reads_left)
		return false;
	selection->reads_left--;
	return true;
}

void selection_review(struct selection *selection, struct standing *standing, struct proc_task task)
{
	const struct target *target = selection->target;
	struct proc_status status;

	if (!take_turn(selection, standing))
		return;
	standing->known = true;
	standing->read_at = selection->interval;
	if (target->by_user && procfs_status(task, &status))
		standing->user_matches = status.effective_uid == target->uid;
	if (!read_cgroup(standing, task, target->cgroup))
		selection->reads_left -= MIN(selection->reads_left, MISS_READS);
}

bool selection_accepts(const struct selection *selection, const struct standing *standing)
{
	return (!selection->target->by_user || standing->user_matches) &&
	       (!selection->target->cgroup || standing->cgroup_matches);
}

struct link {
	uint32_t pid, parent_pid;
};

void selection_add_descendants(const char *proc, struct id_list *pids)
{
	AUTO(keyset_deinit) struct keyset tree;
	struct id_list all = { 0 };
	VEC(struct link) links = { 0 };
	struct proc_stat stat;

	keyset_init(&tree, sizeof(uint32_t), sizeof(uint32_t));
	vec_each (pid, pids)
		keyset_add(&tree, pid, NULL);
	procfs_list_processes(proc, &all);
	vec_each (pid, &all) {
		if (procfs_stat((struct proc_task){ proc, *pid, *pid }, &stat))
			vec_push(&links, (struct link){ *pid, stat.parent_pid });
	}
	/* Once pids have wrapped, a child can come before its parent: hence more than one pass. */
	for (size_t before = 0; before != pids->count;) {
		before = pids->count;
		vec_each (link, &links) {
			bool added = false;

			if (keyset_find(&tree, &link->parent_pid) != KEYSET_NONE)
				keyset_add(&tree, &link->pid, &added);
			if (added)
				vec_push(pids, link->pid);
		}
	}
	vec_deinit(&links);
	vec_deinit(&all);
}

struct standing standing_inherit(const struct standing *parent)
{
	struct standing child = *parent;

	child.cgroup = str_dup(parent->cgroup);
	child.read_at = 0;
	return child;
}

void standing_deinit(struct standing *standing)
{
	free(standing->cgroup);
}
