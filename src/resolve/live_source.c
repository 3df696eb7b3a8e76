/* The task source of the machine that samptop runs on: /proc. */
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "jit_folder.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/os/cgroup.h"
#include "samptop/resolve/task_source.h"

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

static char *user_name(uid_t uid)
{
	struct passwd entry, *found = NULL;
	char room[4096];

	getpwuid_r(uid, &entry, room, sizeof room, &found);
	return found ? str_dup(found->pw_name) : str_format("%u", uid);
}

static bool read_command(struct task_source *source, uint32_t pid, char **command, char **user)
{
	uid_t uid;

	/* Most short-lived processes are gone by now, which /proc takes long to find out. */
	if (kill((pid_t)pid, 0) < 0 && errno == ESRCH)
		return false;
	AUTO_FREE char *found = procfs_command(proc_process(live(source)->proc, (pid_t)pid));

	if (!found || !read_user(source, (struct task_id){ pid, pid }, &uid))
		return false;
	*command = TAKE(found);
	*user = user_name(uid);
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

static uint32_t read_inner_tid(struct task_source *source, struct task_id task)
{
	struct proc_status status;

	return procfs_status(in_proc(source, task), &status) ? status.inner_tid : 0;
}

static void add_processes(struct task_source *source, bool own_only, struct id_list *pids)
{
	const char *proc = live(source)->proc;
	struct id_list all = { 0 };

	procfs_list_processes(proc, &all);
	vec_each (pid, &all)
		if (!own_only || procfs_is_owned_by(proc_process(proc, (pid_t)*pid), geteuid()))
			vec_push(pids, *pid);
	vec_deinit(&all);
}

static bool read_stat(struct task_source *source, uint32_t pid, struct proc_stat *stat)
{
	return procfs_stat(proc_process(live(source)->proc, (pid_t)pid), stat);
}

static bool read_process_time(struct task_source *source, uint32_t pid, uint64_t *time_ns)
{
	(void)source;
	return process_cpu_time(pid, time_ns);
}

static bool read_thread_time(struct task_source *source, struct task_id task, uint64_t *time_ns)
{
	struct proc_schedstat schedstat;

	if (!procfs_schedstat(in_proc(source, task), &schedstat))
		return false;
	*time_ns = schedstat.run_ns;
	return true;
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

/* A process that is gone, or a zombie, shows no root folder. */
static bool open_jit_folder(struct proc_task task, struct proc_status *owner,
			    struct jit_folder *folder)
{
	if (!procfs_status(task, owner) || !owner->inner_pid)
		return false;
	int root = procfs_open_root(task);

	if (root < 0 && (errno == ENOENT || errno == ESRCH))
		return false;
	int tmp =
		root < 0 ? -1 : openat(root, "tmp", O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC);

	*folder = (struct jit_folder){
		root, tmp, errno, owner->real_uid, owner->effective_uid, owner->inner_pid
	};
	return true;
}

/* Only a relative in our own pid namespace tells which number the process knew itself by. */
static bool infer_jit_folder(const char *proc, const struct task_origin *origin,
			     struct jit_folder *folder)
{
	struct proc_status owner;
	pid_t relative = (pid_t)origin->parent_pid;

	if (!relative || !open_jit_folder(proc_process(proc, relative), &owner, folder)) {
		relative = getpid();
		if (!open_jit_folder(proc_process(proc, relative), &owner, folder))
			return false;
	}
	folder->inner_pid = origin->task.pid;
	if (owner.inner_pid == (uint32_t)relative)
		return true;
	jit_folder_deinit(folder);
	return false;
}

static bool find_jit_folder(struct task_source *source, const struct task_origin *origin,
			    bool infer, struct jit_folder *folder)
{
	struct proc_task task = in_proc(source, origin->task);
	struct proc_stat stat = { .age_ns = now_ns(source) - origin->start_ns };
	struct proc_status owner;

	if (!origin->start_ns && !procfs_stat(task, &stat))
		return false;
	if (!open_jit_folder(task, &owner, folder) &&
	    !(infer && infer_jit_folder(task.proc, origin, folder)))
		return false;
	folder->start_unix_ns = clock_ns(CLOCK_REALTIME) - stat.age_ns;
	return true;
}

struct task_source *live_source_new(const struct kernel *kernel)
{
	static const struct task_source_ops ops = {
		.now_ns = now_ns,
		.may_exist = may_exist,
		.read_name = read_name,
		.read_user = read_user,
		.read_command = read_command,
		.update_cgroup = update_cgroup,
		.each_map = each_map,
		.add_threads = add_threads,
		.open_memory = open_memory,
		.read_inner_tid = read_inner_tid,
		.add_descendants = add_descendants,
		.add_processes = add_processes,
		.read_stat = read_stat,
		.read_process_time = read_process_time,
		.read_thread_time = read_thread_time,
		.find_jit_folder = find_jit_folder,
	};
	struct live_source source = { { &ops },
				      (struct kernel *)kernel,
				      procfs_for_our_pids(kernel->proc) };

	return mem_dup(&source, 1, sizeof source);
}
