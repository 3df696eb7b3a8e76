#include "samptop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/strings.h"

int file_open_regular(int dir_fd, const char *path, struct stat *info)
{
	/* O_PATH pins the file without opening it, so it cannot become a device after the check. */
	AUTO_CLOSE int pinned = openat(dir_fd, path, O_PATH | O_CLOEXEC);
	struct stat own_info;

	if (!info)
		info = &own_info;
	if (pinned < 0 || fstat(pinned, info) < 0)
		return -1;
	if (!S_ISREG(info->st_mode)) {
		errno = S_ISDIR(info->st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	char link[48];

	/* O_NONBLOCK: else the file's owner could hold us up with a lease. */
	snprintf(link, sizeof link, "/proc/self/fd/%d", pinned);
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool read_all(int fd, size_t limit, struct strbuf *text)
{
	for (;;) {
		char chunk[16384];
		ssize_t size = read(fd, chunk, sizeof chunk);

		if (size == 0 || (size < 0 && errno != EINTR))
			return size == 0;
		if (size > 0)
			strbuf_append(text, chunk, (size_t)size);
		if (text->length > limit) {
			errno = EFBIG;
			return false;
		}
	}
}

char *file_read_open(int fd, size_t limit, size_t *size)
{
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	if (fd < 0 || !read_all(fd, limit, &text))
		return NULL;
	if (size)
		*size = text.length;
	return strbuf_take(&text);
}

char *file_read(const char *path, size_t limit, size_t *size, struct error *err)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, NULL);
	char *text = file_read_open(fd, limit, size);

	if (text)
		return text;
	if (errno == EFBIG)
		error_set(err, "%s is larger than the limit of %zu KiB", path, limit / 1024);
	else if (errno == EINVAL)
		error_set(err, "%s is not a regular file", path);
	else
		error_set(err, "cannot read %s: %s", path, strerror(errno));
	return NULL;
}

static const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

bool file_temporary_failed(struct error *err)
{
	return error_set(err,
			 "cannot write a temporary file in %s: %s; set TMPDIR to another folder",
			 temporary_folder(), strerror(errno));
}

int file_open_temporary(struct error *err)
{
	AUTO_FREE char *path = str_format("%s/samptop.XXXXXX", temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		file_temporary_failed(err);
	else
		unlink(path);
	return fd;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return false;
		if (written > 0)
			done += (size_t)written;
	}
	return true;
}
