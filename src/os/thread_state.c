#include "samptop/os/thread_state.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/file.h"

enum { LINE_SIZE = 256, FDINFO_LIMIT = 64 * 1024 };

static bool read_line(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static const char *path_in_thread(char path[PATH_MAX], struct proc_task task, const char *name)
{
	snprintf(path, PATH_MAX, "%s/%u/task/%u/%s", task.proc, task.pid, task.tid, name);
	return path;
}

int thread_state_open(struct proc_task task, const char *name)
{
	return open(path_in_thread((char[PATH_MAX]){ 0 }, task, name), O_RDONLY | O_CLOEXEC);
}

enum thread_answer thread_state_syscall(int fd, struct thread_syscall *call)
{
	char text[LINE_SIZE], *at;

	if (!read_line(fd, text, sizeof text))
		return THREAD_UNREADABLE;
	if (*text == 'r')
		return THREAD_RUNNABLE;
	*call = (struct thread_syscall){ strtol(text, &at, 10) };
	for (size_t i = 0; call->number >= 0 && i < SYSCALL_ARGUMENTS; i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return THREAD_BLOCKED;
}

void thread_state_wchan(struct proc_task task, char name[WCHAN_SIZE])
{
	AUTO_CLOSE int fd = thread_state_open(task, "wchan");

	if (read_line(fd, name, WCHAN_SIZE) && *name == '0')
		*name = '\0';
}

static void read_link(struct proc_task task, const char *name, char target[FD_TARGET_SIZE])
{
	char path[PATH_MAX];
	ssize_t length = readlink(path_in_thread(path, task, name), target, FD_TARGET_SIZE - 1);

	target[length > 0 ? length : 0] = '\0';
}

void thread_state_fd_target(struct proc_task task, int fd, char target[FD_TARGET_SIZE])
{
	char name[LINE_SIZE];

	snprintf(name, sizeof name, "fd/%d", fd);
	read_link(task, name, target);
}

uint64_t thread_state_fd_inode(struct proc_task task, int fd)
{
	char name[LINE_SIZE];

	snprintf(name, sizeof name, "fdinfo/%d", fd);
	AUTO_CLOSE int info = thread_state_open(task, name);
	AUTO_FREE char *text = file_read_open(info, FDINFO_LIMIT, NULL);
	const char *line = text ? strstr(text, "\nino:") : NULL;

	return line ? strtoull(line + strlen("\nino:"), NULL, 10) : 0;
}

uint64_t thread_state_namespace(struct proc_task task, const char *kind)
{
	char name[LINE_SIZE], target[FD_TARGET_SIZE];

	snprintf(name, sizeof name, "ns/%s", kind);
	read_link(task, name, target);
	const char *bracket = strchr(target, '[');

	return bracket ? strtoull(bracket + 1, NULL, 10) : 0;
}

uint32_t thread_state_last_id(int loadavg_fd)
{
	char text[LINE_SIZE];
	const char *last = read_line(loadavg_fd, text, sizeof text) ? strrchr(text, ' ') : NULL;

	return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}
