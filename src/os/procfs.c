/* Reads and parses the files under /proc/PID. */
#include "samptop/os/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <string.h>
#include <unistd.h>

#include "moved_code.h"
#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

enum { SMALL_FILE_LIMIT = 1024 * 1024 };
/* Fields of `stat`, numbered as in proc(5), and the kernel's PF_EXITING among the flags. */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR = 10,
	STAT_CHILDREN_MINOR = 11,
	STAT_MAJOR = 12,
	STAT_CHILDREN_MAJOR = 13,
	STAT_CHILDREN_USER = 16,
	STAT_CHILDREN_KERNEL = 17,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_STACK = 28,
	FLAG_EXITING = 4,
	FLAG_KERNEL_THREAD = 0x200000,
};

/* Goes through the thread, because a main thread that has exited shows no mappings and no root.
 * Where the thread is gone, its process may still know. */
static int open_in_task(struct proc_task task, const char *name, int flags)
{
	AUTO_FREE char *own = str_format("%s/%u/task/%u/%s", task.proc, task.pid, task.tid, name);
	int fd = open(own, flags | O_CLOEXEC);

	if (fd >= 0 || errno != ENOENT)
		return fd;
	AUTO_FREE char *shared = str_format("%s/%u/%s", task.proc, task.pid, name);

	return open(shared, flags | O_CLOEXEC);
}

static char *task_path(struct proc_task task, const char *name)
{
	if (task.tid == task.pid)
		return str_format("%s/%u/%s", task.proc, task.pid, name);
	return str_format("%s/%u/task/%u/%s", task.proc, task.pid, task.tid, name);
}

static char *read_text(struct proc_task task, const char *name)
{
	AUTO_FREE char *path = task_path(task, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return file_read_open(fd, SMALL_FILE_LIMIT, NULL);
}

const char *procfs_for_our_pids(const char *proc)
{
	AUTO_FREE char *path = str_format("%s/self", proc);
	char pid[16] = "";

	if (readlink(path, pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) != getpid())
		return "/dev/null";
	return proc;
}

bool procfs_may_exist(struct proc_task task)
{
	AUTO_FREE char *path = task_path(task, "");

	return access(path, F_OK) == 0 || errno != ENOENT;
}

bool procfs_name(struct proc_task task, char name[TASK_NAME_SIZE])
{
	AUTO_FREE char *text = read_text(task, "comm");

	if (!text || !text_ends_with(text, "\n"))
		return false;
	text[strlen(text) - 1] = '\0';
	/* /proc adds the work that a kernel worker is doing just now, which is not its name. */
	if (text_starts_with(text, "kworker/") && !text_starts_with(text, "kworker/R-"))
		text[strcspn(text, "+-")] = '\0';
	snprintf(name, TASK_NAME_SIZE, "%s", text);
	return true;
}

char *procfs_command(struct proc_task task)
{
	AUTO_FREE char *path = task_path(task, "cmdline");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char words[1024];
	ssize_t length = fd < 0 ? 0 : read(fd, words, sizeof words);

	while (length > 0 && (!words[length - 1] || words[length - 1] == ' '))
		length--;
	for (ssize_t i = 0; i < length; i++)
		if (!words[i] || words[i] == '\n')
			words[i] = ' ';
	return length > 0 ? str_ndup(words, (size_t)length) : NULL;
}

bool procfs_stat(struct proc_task task, struct proc_stat *stat)
{
	AUTO_FREE char *text = read_text(task, "stat");
	/* The name, field 2, may hold any character. */
	const char *at = text ? strrchr(text, ')') : NULL;
	uint64_t fields[STAT_STACK + 1] = { 0 };

	if (!at)
		return false;
	for (size_t field = 3; field <= STAT_STACK && (at = strchr(at, ' ')); field++)
		fields[field] = strtoull(++at, NULL, 10);
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t start_ns = fields[STAT_START] * tick_ns;
	uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);

	*stat = (struct proc_stat){
		.parent_pid = (uint32_t)fields[STAT_PARENT],
		.thread_count = (uint32_t)fields[STAT_THREADS],
		.exiting = fields[STAT_FLAGS] & FLAG_EXITING,
		.kernel_thread = fields[STAT_FLAGS] & FLAG_KERNEL_THREAD,
		.stack_start = fields[STAT_STACK],
		.age_ns = now_ns > start_ns ? now_ns - start_ns : 0,
		.faults = { fields[STAT_MINOR], fields[STAT_MAJOR] },
		.children_faults = { fields[STAT_CHILDREN_MINOR], fields[STAT_CHILDREN_MAJOR] },
		.children_ns =
			(fields[STAT_CHILDREN_USER] + fields[STAT_CHILDREN_KERNEL]) * tick_ns,
		.children_rounding_ns = 2 * tick_ns,
	};
	return true;
}

bool procfs_schedstat(struct proc_task task, struct proc_schedstat *schedstat)
{
	AUTO_FREE char *path = task_path(task, "schedstat");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return procfs_read_schedstat(fd, schedstat);
}

bool procfs_read_schedstat(int fd, struct proc_schedstat *schedstat)
{
	char text[64] = "", *rest;

	if (pread(fd, text, sizeof text - 1, 0) <= 0)
		return false;
	schedstat->run_ns = strtoull(text, &rest, 10);
	schedstat->queued_ns = strtoull(rest, &rest, 10);
	schedstat->slices = strtoull(rest, NULL, 10);
	return true;
}

bool process_cpu_time(uint32_t pid, uint64_t *time_ns)
{
	struct timespec time;
	clockid_t clock;

	if (!pid || clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
		return false;
	*time_ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
	return true;
}

/* The value of a line of `status`, whose name is given as "\nName:"; "" if there is none. */
static const char *status_field(const char *text, const char *name)
{
	const char *line = strstr(text, name);

	return line ? line + strlen(name) : "";
}

static bool parse_status(const char *text, uint32_t pid, struct proc_status *status)
{
	char *rest;

	if (!text || !*status_field(text, "\nUid:"))
		return false;
	status->real_uid = (uid_t)strtoul(status_field(text, "\nUid:"), &rest, 10);
	status->effective_uid = (uid_t)strtoul(rest, NULL, 10);
	status->pid = (uint32_t)strtoul(status_field(text, "\nTgid:"), NULL, 10);
	status->capabilities = strtoull(status_field(text, "\nCapEff:"), NULL, 16);
	status->seccomp_filter =
		strtoul(status_field(text, "\nSeccomp:"), NULL, 10) == SECCOMP_MODE_FILTER;
	status->inner_pid = pid;
	for (const char *pids = status_field(text, "\nNStgid:"); *pids == '\t'; pids = rest)
		status->inner_pid = (uint32_t)strtoul(pids + 1, &rest, 10);
	status->inner_tid = 0;
	for (const char *tids = status_field(text, "\nNSpid:"); *tids == '\t'; tids = rest)
		status->inner_tid = (uint32_t)strtoul(tids + 1, &rest, 10);
	status->parent_pid = (uint32_t)strtoul(status_field(text, "\nPPid:"), NULL, 10);
	status->state = *status_field(text, "\nState:\t");
	status->voluntary_switches =
		strtoull(status_field(text, "\nvoluntary_ctxt_switches:"), NULL, 10);
	return true;
}

bool procfs_status(struct proc_task task, struct proc_status *status)
{
	AUTO_FREE char *text = read_text(task, "status");

	return parse_status(text, task.pid, status);
}

bool procfs_own_status(const char *proc, struct proc_status *status)
{
	AUTO_FREE char *path = str_format("%s/self/status", proc);
	AUTO_FREE char *text = file_read(path, SMALL_FILE_LIMIT, NULL, NULL);

	return parse_status(text, (uint32_t)getpid(), status);
}

bool procfs_is_owned_by(struct proc_task task, uid_t uid)
{
	AUTO_FREE char *path = task_path(task, "");
	struct stat info;

	return stat(path, &info) == 0 && info.st_uid == uid;
}

char *procfs_cgroups(struct proc_task task)
{
	return read_text(task, "cgroup");
}

int procfs_open_root(struct proc_task task)
{
	return open_in_task(task, "root", O_PATH | O_DIRECTORY);
}

/* Reads a number and steps over the character that ends it. */
static uint64_t take_number(char **at, int base)
{
	uint64_t value = strtoull(*at, at, base);

	if (**at)
		++*at;
	return value;
}

/* Parses `start-end perms offset major:minor inode path`, and returns the path or NULL. */
static const char *parse_map(char *at, struct record_map *map, bool *executable)
{
	map->start = take_number(&at, 16);
	uint64_t end = take_number(&at, 16);

	if (end <= map->start || strnlen(at, 4) < 4)
		return NULL;
	*executable = at[2] == 'x';
	at += 4;
	map->length = end - map->start;
	map->file_offset = take_number(&at, 16);
	map->major = (uint32_t)take_number(&at, 16);
	map->minor = (uint32_t)take_number(&at, 16);
	map->inode = take_number(&at, 10);
	at[strcspn(at, "\n")] = '\0';
	return at + strspn(at, " ");
}

void procfs_each_map(struct proc_task task, map_visitor *visit, void *context)
{
	int fd = open_in_task(task, "maps", O_RDONLY);
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	struct moved_code_filter filter = { task, visit, context };

	while (stream && getline(&line, &capacity, stream) > 0) {
		struct record_map map = { 0 };
		bool executable;
		const char *path = parse_map(line, &map, &executable);

		if (path)
			moved_code_filter_add(&filter, &map, executable, path);
	}
	moved_code_filter_finish(&filter);
}

static void list_numbers(const char *path, struct id_list *ids)
{
	DIR *folder = opendir(path);
	uint64_t id;

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (text_to_u64(entry->d_name, &id))
			vec_push(ids, (uint32_t)id);
	}
	closedir(folder);
}

void procfs_list_processes(const char *proc, struct id_list *ids)
{
	list_numbers(proc, ids);
}

void procfs_list_threads(const char *proc, uint32_t pid, struct id_list *ids)
{
	AUTO_FREE char *path = str_format("%s/%u/task", proc, pid);

	list_numbers(path, ids);
}
