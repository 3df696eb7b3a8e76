#include "samptop/run/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "samptop/base/text.h"

bool output_file_fail(const struct output_file *file, struct error *err)
{
	bool full = errno == ENOSPC || errno == EDQUOT;

	return error_set(err, "cannot write %s: %s%s", file->replaces ? file->replaces : file->path,
			 strerror(errno), full ? "; free some space, or save to another disk" : "");
}

/* Opening such a path anew would lose the position and the append mode that the shell gave it. */
int output_file_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	uint64_t fd;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (text_starts_with(path, folders[i]) &&
		    text_to_u64(path + strlen(folders[i]), &fd) && fd <= INT_MAX)
			return (int)fd;
	if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

static int dup_inherited(int fd)
{
	/* All that we open ourselves are closed on exec, so no inherited one is. */
	if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	errno = EBADF;
	return -1;
}

static bool may_replace(const char *path, mode_t mode, bool force, struct error *err)
{
	if (S_ISDIR(mode))
		return error_set(err, "%s is a folder; give -o the name of a file", path);
	if (!S_ISREG(mode))
		return error_set(err, "%s exists and is not a regular file; choose another name",
				 path);
	return force ||
	       error_set(err, "%s exists; choose another name, or add --force to replace it", path);
}

bool output_file_open(struct output_file *file, const char *path, bool force, struct error *err)
{
	int inherited = output_file_descriptor(path);
	struct stat info;

	*file = (struct output_file){
		.path = str_dup(strcmp(path, "-") == 0 ? "standard output" : path), .fd = -1
	};
	if (inherited >= 0) {
		file->fd = dup_inherited(inherited);
	} else if (stat(path, &info) == 0 && (S_ISCHR(info.st_mode) || S_ISFIFO(info.st_mode))) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (lstat(path, &info) < 0) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
		file->created = file->fd >= 0;
	} else if (may_replace(path, info.st_mode, force, err)) {
		file->replaces = file->path;
		file->path = str_format("%s.XXXXXX", path);
		file->fd = mkostemp(file->path, O_CLOEXEC);
		file->created = file->fd >= 0;
	} else {
		return false;
	}
	return file->fd >= 0 || output_file_fail(file, err);
}

void output_file_adopt(struct output_file *file, int fd, const char *path)
{
	*file = (struct output_file){ .path = str_dup(path), .fd = fd, .created = true };
}

int output_file_dup(const struct output_file *file, struct error *err)
{
	int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		output_file_fail(file, err);
	return fd;
}

static bool is_at_its_path(const struct output_file *file)
{
	struct stat held, named;

	return fstat(file->fd, &held) == 0 && lstat(file->path, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

bool output_file_is_deleted(const struct output_file *file)
{
	struct stat held;

	return file->created && !is_at_its_path(file) &&
	       (fstat(file->fd, &held) < 0 || !held.st_nlink);
}

static bool follow_move(struct output_file *file, struct error *err)
{
	AUTO_FREE char *link = str_format("/proc/self/fd/%d", file->fd);
	char *path = output_file_is_deleted(file) ? NULL : realpath(link, NULL);

	if (!path)
		return error_set(err, "%s was deleted while it was being written", file->path);
	free(file->path);
	file->path = path;
	return true;
}

/* So that the name is on disk too. A folder that we may not read cannot be synced. */
static bool sync_folder(const char *path)
{
	AUTO_FREE char *copy = str_dup(path);
	AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || fsync(fd) == 0 || errno == EINVAL;
}

bool output_file_keep(struct output_file *file, bool whole, struct error *err)
{
	/* Whatever fails below, this may be the only copy. */
	file->kept = true;
	/* Pipes and terminals have nothing to sync. */
	if (fsync(file->fd) < 0 && errno != EINVAL)
		return output_file_fail(file, err);
	if (!file->created)
		return true;
	if (!is_at_its_path(file)) {
		if (!follow_move(file, err))
			return false;
	} else if (whole && file->replaces) {
		if (rename(file->path, file->replaces) < 0)
			return error_set(err, "cannot replace %s: %s; the new file is %s",
					 file->replaces, strerror(errno), file->path);
		free(file->path);
		file->path = TAKE(file->replaces);
	}
	return sync_folder(file->path) || output_file_fail(file, err);
}

void output_file_deinit(struct output_file *file)
{
	if (!file->path)
		return;
	if (file->created && !file->kept && is_at_its_path(file))
		unlink(file->path);
	fd_cleanup(&file->fd);
	free(file->path);
	free(file->replaces);
	*file = (struct output_file){ 0 };
}
