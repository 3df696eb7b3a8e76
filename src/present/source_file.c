#include "samptop/present/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/param.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

enum { NOBODY = 65534, TAB_WIDTH = 4 };

/* The user named these folders, so what is in them may be read; what `..` leads to may not. */
static int open_in_folders(struct source_file *file, const struct strlist *folders,
			   struct stat *info)
{
	for (const char *ending = file->name; ending; ending = strchr(ending, '/')) {
		ending += strspn(ending, "/");
		for (size_t i = 0; i < folders->count && !strstr(ending, "../"); i++) {
			AUTO_FREE char *path = str_format("%s/%s", folders->items[i], ending);
			int fd = file_open_regular(AT_FDCWD, path, info);

			if (fd >= 0) {
				file->path = text_safe(path);
				return fd;
			}
		}
	}
	return -1;
}

/* Whether the binary's owner can reach the file, and it is public or their own. Anyone can name a
 * binary of root's, so that vouches for no private file. */
static bool may_read(const char *path, const struct stat *info, const struct stat *binary)
{
	/* Both hold for this thread alone. */
	int own_group = setfsgid(binary->st_gid), own_user = setfsuid(binary->st_uid);
	struct stat seen;
	bool reached = stat(path, &seen) == 0 && seen.st_dev == info->st_dev &&
		       seen.st_ino == info->st_ino;

	setfsuid(own_user);
	setfsgid(own_group);
	return reached &&
	       (info->st_mode & S_IROTH || (info->st_uid == binary->st_uid && info->st_uid != 0));
}

static int open_as_named(struct source_file *file, const struct stat *binary, struct stat *info)
{
	int fd = file_open_regular(AT_FDCWD, file->name, info);

	if (fd < 0) {
		file->problem = str_dup(errno == ENOENT   ? "not found"
					: errno == EINVAL ? "not a regular file"
							  : strerror(errno));
	} else if (geteuid() == 0 && !may_read(file->name, info, binary)) {
		file->problem = str_dup("a private file");
		close(fd);
		return -1;
	} else {
		AUTO_FREE char *plain = realpath(file->name, NULL);

		file->path = text_safe(plain ? plain : file->name);
	}
	return fd;
}

/* Reads no more than the size that the file states, which is 0 for those of /proc. */
static void read_lines(struct source_file *file, int fd, size_t size)
{
	file->bytes = mem_new(size + 1, 1);
	ssize_t length = read(fd, file->bytes, size);
	char *end = file->bytes + MAX(length, 0), *line = file->bytes;

	if (text_starts_with(line, "\xef\xbb\xbf"))
		line += 3;
	while (line < end) {
		char *newline = memchr(line, '\n', end - line);
		char *stop = newline ? newline : end;

		vec_push(&file->lines, line);
		if (stop > line && stop[-1] == '\r')
			stop[-1] = '\0';
		*stop = '\0';
		line = stop + 1;
	}
}

static uint64_t changed_ns(const struct stat *info)
{
	return (uint64_t)info->st_mtim.tv_sec * NS_PER_S + (uint64_t)info->st_mtim.tv_nsec;
}

void source_file_init(struct source_file *file, const char *name,
		      const struct source_origin *origin)
{
	struct stat info, binary;
	bool has_binary = origin->binary && stat(origin->binary, &binary) == 0;

	if (!has_binary)
		binary = (struct stat){ .st_uid = NOBODY, .st_gid = NOBODY };
	*file = (struct source_file){ .name = str_dup(name) };
	AUTO_CLOSE int fd = origin->folders ? open_in_folders(file, origin->folders, &info) : -1;

	if (fd < 0 && (fd = open_as_named(file, &binary, &info)) < 0)
		return;
	if (info.st_size > SOURCE_MAX_BYTES) {
		free(TAKE(file->path));
		file->problem = str_format("larger than %d MiB", SOURCE_MAX_BYTES >> 20);
		return;
	}
	read_lines(file, fd, info.st_size);
	if (has_binary && changed_ns(&info) > changed_ns(&binary))
		file->newer_than = "binary";
	else if (origin->recorded_unix_ns && changed_ns(&info) > origin->recorded_unix_ns)
		file->newer_than = "recording";
}

void source_file_deinit(struct source_file *file)
{
	free(file->name);
	free(file->path);
	free(file->problem);
	free(file->bytes);
	vec_deinit(&file->lines);
}

char *source_file_line(const struct source_file *file, size_t number)
{
	const char *line = number - 1 < file->lines.count ? file->lines.items[number - 1] : "";
	AUTO_FREE char *copy = str_ndup(line, text_clip(line, SOURCE_MAX_COLUMNS));
	struct strbuf text = { 0 };

	for (char *rest = copy; rest;) {
		AUTO_FREE char *safe = text_safe(strsep(&rest, "\t"));

		strbuf_add(&text, safe);
		if (rest)
			strbuf_format(&text, "%*s",
				      TAB_WIDTH - (int)text_width(strbuf_text(&text)) % TAB_WIDTH,
				      "");
	}
	return strbuf_take(&text);
}
