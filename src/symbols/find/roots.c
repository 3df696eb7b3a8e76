#include "roots.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "samptop/base/file.h"
#include "samptop/os/procfs.h"

#ifdef SYS_openat2
#include <linux/openat2.h>
#endif

void roots_init(struct roots *roots, const char *proc, const struct binary_user *user)
{
	*roots = (struct roots){ { -1, open("/", O_PATH | O_DIRECTORY | O_CLOEXEC) } };
	if (!user)
		return;
	const uint32_t tasks[] = { user->tid, user->pid, user->parent_pid };

	for (size_t i = 0; i < ARRAY_SIZE(tasks) && roots->fds[0] < 0; i++)
		if (tasks[i])
			roots->fds[0] =
				procfs_open_root((struct proc_task){ proc, tasks[i], tasks[i] });
}

void roots_deinit(struct roots *roots)
{
	for (int i = 0; i < ROOT_COUNT; i++)
		fd_cleanup(&roots->fds[i]);
}

/* From Linux 5.6, a symbolic link in a container leads where it does for the container. */
static int pin_below(int root, const char *path)
{
#ifdef SYS_openat2
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

	if (fd >= 0 || errno == ENOENT)
		return fd;
#endif
	return openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

struct elf_file *roots_open(const struct roots *roots, int which, const char *path)
{
	if (roots->fds[which] < 0) {
		errno = ENOENT;
		return NULL;
	}
	AUTO_CLOSE int pinned = pin_below(roots->fds[which], path);

	if (pinned < 0)
		return NULL;
	AUTO_FREE char *link = str_format("/proc/self/fd/%d", pinned);

	return elf_file_new(file_open_regular(AT_FDCWD, link, NULL));
}

struct elf_file *roots_open_build(const struct roots *roots, const char *path, const char *build_id)
{
	for (int i = 0; i < ROOT_COUNT && *build_id; i++) {
		AUTO(elf_file_cleanup) struct elf_file *file = roots_open(roots, i, path);

		if (file && strcmp(file->build_id, build_id) == 0)
			return TAKE(file);
	}
	return NULL;
}
