/* The task source of the machine that samptop runs on: /proc, and perf maps in /tmp. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/os/cgroup.h"
#include "samptop/resolve/task_source.h"

/* For the coarse clocks of file times and start times. */
#define AGE_SLACK_NS NS_PER_S

struct live_source {
	struct task_source source;
	struct kernel *kernel;
	const char *proc;
};

static const struct live_source *live(const struct task_source *source)
{
	return (const struct live_source *)source;
}

static struct proc_task in_proc(const struct task_source *source, struct task_id task)
{
	return (struct proc_task){ live(source)->proc, task.pid, task.tid };
}

static uint64_t now_ns(struct task_source *source)
{
	return live(source)->kernel->ops->now(live(source)->kernel);
}

static bool may_exist(struct task_source *source, struct task_id task)
{
	return procfs_may_exist(in_proc(source, task));
}

static bool read_name(struct task_source *source, struct task_id task, char name[TASK_NAME_SIZE])
{
	return procfs_name(in_proc(source, task), name);
}

static bool read_user(struct task_source *source, struct task_id task, uid_t *effective_uid)
{
	struct proc_status status;

	if (!procfs_status(in_proc(source, task), &status))
		return false;
	*effective_uid = status.effective_uid;
	return true;
}

static bool update_cgroup(struct task_source *source, struct task_id task, const char *wanted,
			  char **path)
{
	AUTO_FREE char *found = cgroup_of_task(in_proc(source, task), wanted);
	struct proc_stat stat;

	if (!found || !*found || (*path && strcmp(*path, found) == 0))
		return found;
	/* An exiting task shows the root of every v1 hierarchy, and has not moved. */
	if (*path && (!procfs_stat(in_proc(source, task), &stat) || stat.exiting))
		return false;
	free(*path);
	*path = TAKE(found);
	return true;
}

static void each_map(struct task_source *source, struct task_id task, map_visitor *visit,
		     void *context)
{
	procfs_each_map(in_proc(source, task), visit, context);
}

static void add_threads(struct task_source *source, uint32_t pid, struct id_list *tids)
{
	procfs_list_threads(live(source)->proc, pid, tids);
}

static struct process_memory *open_memory(struct task_source *source, struct task_id task)
{
	(void)source;
	return process_memory_new(task.pid, task.tid);
}

/* A pid of 0 ends a list of children. */
struct process_node {
	uint32_t pid, first_child, next_sibling;
	bool listed;
};

static struct process_node *node_of(struct keyset *tree, uint32_t pid)
{
	uint32_t index = keyset_add(tree, &pid, NULL);

	return keyset_item(tree, index);
}

static void add_descendants(struct task_source *source, struct id_list *pids)
{
	AUTO(keyset_deinit) struct keyset tree;
	struct id_list all = { 0 };
	struct proc_stat stat;

	keyset_init(&tree, sizeof(uint32_t), sizeof(struct process_node));
	procfs_list_processes(live(source)->proc, &all);
	vec_each (pid, &all) {
		if (!procfs_stat(proc_process(live(source)->proc, (pid_t)*pid), &stat))
			continue;
		struct process_node *parent = node_of(&tree, stat.parent_pid);
		uint32_t sibling = parent->first_child;

		parent->first_child = *pid;
		node_of(&tree, *pid)->next_sibling = sibling;
	}
	vec_deinit(&all);
	vec_each (pid, pids)
		node_of(&tree, *pid)->listed = true;
	for (size_t i = 0; i < pids->count; i++) {
		for (uint32_t pid = node_of(&tree, pids->items[i])->first_child; pid;) {
			struct process_node *child = node_of(&tree, pid);

			if (!child->listed)
				vec_push(pids, pid);
			child->listed = true;
			pid = child->next_sibling;
		}
	}
}

/* Anyone can put a file in /tmp, and the process's owner can make it a link to a secret. Returns
 * NULL if the file is fit to be read. */
static const char *find_refusal(const struct stat *info, const struct proc_status *owner,
				uint64_t process_age_ns)
{
	uint64_t written_ns = (uint64_t)info->st_mtim.tv_sec * NS_PER_S + info->st_mtim.tv_nsec;
	bool own = info->st_uid == owner->effective_uid || info->st_uid == owner->real_uid;

	if (!S_ISREG(info->st_mode) || info->st_nlink > 1)
		return "it is a link, or not a regular file";
	if (!own && info->st_uid != 0)
		return "it belongs to neither the process's owner nor root";
	if (!own && !(info->st_mode & S_IROTH))
		return "the process's owner may not read it";
	if (written_ns + process_age_ns + AGE_SLACK_NS < clock_ns(CLOCK_REALTIME))
		return "it is older than the process";
	return NULL;
}

/* Pins the file without opening it or following a link. -1 with errno set. */
static int pin(struct proc_task task, const char *path)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	AUTO_CLOSE int root = procfs_open_root(task);
	AUTO_CLOSE int folder = root < 0 ? -1 : openat(root, "tmp", flags | O_DIRECTORY);

	return folder < 0 ? -1 : openat(folder, strrchr(path, '/') + 1, flags);
}

static struct perf_map_file open_perf_map(struct task_source *source, struct task_id id)
{
	struct proc_task task = in_proc(source, id);
	struct proc_status owner;
	struct proc_stat stat;
	struct stat info;

	if (!procfs_status(task, &owner) || !owner.inner_pid)
		return (struct perf_map_file){ -1 };
	AUTO_FREE char *path = str_format("/tmp/perf-%u.map", owner.inner_pid);
	AUTO_CLOSE int pinned = pin(task, path);

	if (pinned < 0 && errno == ENOENT)
		return (struct perf_map_file){ -1 };
	if (pinned < 0 || fstat(pinned, &info) < 0)
		return (struct perf_map_file){ -1, .refusal = str_format("cannot look for %s: %s",
									 path, strerror(errno)) };
	if (!procfs_stat(task, &stat))
		return (struct perf_map_file){ -1 };
	const char *refusal = find_refusal(&info, &owner, stat.age_ns);

	if (refusal)
		return (struct perf_map_file){ -1, .refusal = str_format("%s is ignored: %s", path,
									 refusal) };
	AUTO_FREE char *link = str_format("/proc/self/fd/%d", pinned);
	int fd = file_open_regular(AT_FDCWD, link, NULL);

	if (fd < 0)
		return (struct perf_map_file){ -1, .refusal = str_format("cannot read %s: %s", path,
									 strerror(errno)) };
	return (struct perf_map_file){ .fd = fd, .path = TAKE(path) };
}

struct task_source *live_source_new(const struct kernel *kernel)
{
	static const struct task_source_ops ops = {
		.now_ns = now_ns,
		.may_exist = may_exist,
		.read_name = read_name,
		.read_user = read_user,
		.update_cgroup = update_cgroup,
		.each_map = each_map,
		.add_threads = add_threads,
		.open_memory = open_memory,
		.add_descendants = add_descendants,
		.open_perf_map = open_perf_map,
	};
	struct live_source source = { { &ops },
				      (struct kernel *)kernel,
				      procfs_for_our_pids(kernel->proc) };

	return mem_dup(&source, 1, sizeof source);
}
