#include "samptop/run/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

int output_file_create(struct output_file *output, const char *path, bool force, struct error *err)
{
	AUTO_FREE char *temp_path = NULL;
	struct stat info;
	int fd;

	*output = (struct output_file){ .path = path };
	if (stat(path, &info) == 0 && (S_ISCHR(info.st_mode) || S_ISFIFO(info.st_mode))) {
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (lstat(path, &info) < 0) {
		temp_path = str_dup(path);
		fd = open(temp_path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
	} else if (may_replace(path, info.st_mode, force, err)) {
		temp_path = str_format("%s.XXXXXX", path);
		fd = mkostemp(temp_path, O_CLOEXEC);
	} else {
		return -1;
	}
	if (fd < 0)
		error_set(err, "cannot write %s: %s", path, strerror(errno));
	else
		output->temp_path = TAKE(temp_path);
	return fd;
}

bool output_file_commit(struct output_file *output, struct error *err)
{
	if (output->temp_path && rename(output->temp_path, output->path) < 0)
		return error_set(err, "cannot replace %s: %s", output->path, strerror(errno));
	free(TAKE(output->temp_path));
	return true;
}

void output_file_deinit(struct output_file *output)
{
	if (output->temp_path)
		unlink(output->temp_path);
	free(TAKE(output->temp_path));
}
