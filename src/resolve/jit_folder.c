#include "jit_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "jit_formats.h"
#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/mem.h"

/* For the coarse clocks of file times and start times. */
#define AGE_SLACK_NS (50 * NS_PER_MS)

void jit_folder_deinit(struct jit_folder *folder)
{
	fd_cleanup(&folder->root);
	fd_cleanup(&folder->tmp);
}

/* Anyone can put a file in /tmp, and the process's owner can make it a link to a secret. Returns
 * NULL if the file is fit to be read. */
static const char *find_refusal(const struct jit_folder *folder, const struct stat *info)
{
	/* Some file systems keep whole seconds only. */
	uint64_t written_ns = (uint64_t)info->st_mtim.tv_sec * NS_PER_S +
			      (info->st_mtim.tv_nsec ? (uint64_t)info->st_mtim.tv_nsec : NS_PER_S);
	bool own = info->st_uid == folder->effective_uid || info->st_uid == folder->real_uid;

	if (!S_ISREG(info->st_mode) || info->st_nlink > 1)
		return "it is a link, or not a regular file";
	if (!own && info->st_uid != 0)
		return "it belongs to neither the process's owner nor root";
	if (!own && !(info->st_mode & S_IROTH))
		return "the process's owner may not read it";
	if (written_ns + AGE_SLACK_NS < folder->start_unix_ns)
		return "it is older than the process";
	return NULL;
}

/* Pins a file without opening it or following any link. -1 with errno set. */
static int pin(int folder, const char *path)
{
	AUTO_FREE char *parts = str_dup(path);
	int fd = fcntl(folder, F_DUPFD_CLOEXEC, 0);

	for (char *rest = parts, *part; fd >= 0 && (part = strtok_r(rest, "/", &rest));) {
		int outer = fd;

		fd = openat(outer, part, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		int failure = errno;

		fd_cleanup(&outer);
		errno = failure;
	}
	return fd;
}

/* `shown` is the path for messages. */
static int open_checked(const struct jit_folder *folder, int from, const char *path,
			const char *shown, char **refusal)
{
	AUTO_CLOSE int pinned = from < 0 ? -1 : pin(from, path);
	int failure = from < 0 ? folder->failure : errno;
	struct stat info;

	if (pinned < 0 || fstat(pinned, &info) < 0) {
		if (failure != ENOENT)
			*refusal = str_format("cannot look for %s: %s", shown, strerror(failure));
		return -1;
	}
	const char *reason = find_refusal(folder, &info);

	if (reason) {
		*refusal = str_format("%s is ignored: %s", shown, reason);
		return -1;
	}
	AUTO_FREE char *link = str_format("/proc/self/fd/%d", pinned);
	int fd = file_open_regular(AT_FDCWD, link, NULL);

	if (fd < 0)
		*refusal = str_format("cannot read %s: %s", shown, strerror(errno));
	return fd;
}

int jit_folder_open_map(const struct jit_folder *folder, char **path, char **refusal)
{
	*path = str_format("/tmp/perf-%u.map", folder->inner_pid);
	return open_checked(folder, folder->tmp, strrchr(*path, '/'), *path, refusal);
}

int jit_folder_open_dump(const struct jit_folder *folder, const char *mapped, char **path,
			 char **refusal)
{
	/* A forked child still maps its parent's. */
	if (jitdump_pid(mapped) != folder->inner_pid)
		return -1;
	*path = str_dup(mapped);
	return open_checked(folder, folder->root, mapped, mapped, refusal);
}
