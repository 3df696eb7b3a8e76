#include "find_mapped.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/text.h"

enum { MAX_DESCRIPTORS_SEARCHED = 1024, MAX_VDSO_BYTES = 1 << 17 };

struct file_search {
	const struct file_identity *identity;
	struct elf_file *found;
	int failure;
};

/* On overlayfs and btrfs, stat gives a device of its own making, and overlayfs may also put the
 * layer's number into the inode's high bits. */
static bool same_inode(const struct file_identity *identity, const struct elf_file *file)
{
	struct statfs system;

	if (file->info.st_dev == identity->device && file->info.st_ino == identity->inode)
		return true;
	return (uint32_t)file->info.st_ino == (uint32_t)identity->inode &&
	       fstatfs(file->fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC ||
		(uint32_t)system.f_type == BTRFS_SUPER_MAGIC);
}

static bool later(struct timespec time, uint64_t than_ns)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec > than_ns;
}

/* Both times, because mtime can be set at will and ctime moves with a mere rename. */
static bool written_since(const struct elf_file *file, uint64_t time_ns)
{
	return later(file->info.st_mtim, time_ns) && later(file->info.st_ctim, time_ns);
}

/* What a process still maps has the contents that it runs, whenever they were written. */
static bool is_wanted(const struct file_identity *identity, const struct elf_file *file,
		      bool still_mapped)
{
	if (*identity->build_id)
		return strcmp(file->build_id, identity->build_id) == 0;
	return same_inode(identity, file) &&
	       (still_mapped || !written_since(file, identity->mapped_ns));
}

/* Takes a candidate, or NULL with errno set. */
static bool consider(struct file_search *search, struct elf_file *file, bool still_mapped)
{
	int failure = file ? ESTALE : errno;

	if (file && is_wanted(search->identity, file, still_mapped)) {
		search->found = file;
		return true;
	}
	if (search->failure == ENOENT && failure != ESRCH)
		search->failure = failure;
	elf_file_unref(file);
	return false;
}

static struct elf_file *open_at(int folder, const char *path)
{
	return elf_file_new(file_open_regular(folder, path, NULL));
}

static bool search_paths(struct file_search *search, const struct roots *roots)
{
	for (int i = 0; i < ROOT_COUNT; i++)
		if (consider(search, roots_open(roots, i, search->identity->path), false))
			return true;
	return false;
}

static bool links_to(int folder, const char *link, const char *path)
{
	char target[PATH_MAX] = "";

	return readlinkat(folder, link, target, sizeof target - 1) > 0 &&
	       text_starts_with(target, path);
}

/* Without root, a deleted library or a memfd can be reached only while the process has it open. */
static bool search_descriptors(struct file_search *search, const char *task_folder)
{
	AUTO_FREE char *path = str_format("%s/fd", task_folder);
	DIR *folder = opendir(path);
	const struct dirent *entry;

	if (!folder)
		return false;
	for (int i = 0; i < MAX_DESCRIPTORS_SEARCHED && (entry = readdir(folder)); i++)
		if (links_to(dirfd(folder), entry->d_name, search->identity->path) &&
		    consider(search, open_at(dirfd(folder), entry->d_name), false))
			break;
	closedir(folder);
	return search->found;
}

static bool search_task(struct file_search *search, const char *proc, uint32_t id,
			const struct binary_user *user)
{
	AUTO_FREE char *folder = str_format("%s/%u", proc, id);
	AUTO_CLOSE int task = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *mapping =
		str_format("map_files/%" PRIx64 "-%" PRIx64, user->start, user->end);

	/* The mapping needs root. A program cannot be written to while it runs, so `exe` is as
	 * good. */
	return task >= 0 &&
	       (consider(search, open_at(task, mapping), true) ||
		consider(search, open_at(task, "exe"), true) || search_descriptors(search, folder));
}

struct elf_file *find_mapped_file(const struct file_identity *identity, const char *proc,
				  const struct binary_user *user, const struct roots *roots)
{
	struct file_search search = { identity, .failure = ENOENT };

	/* The thread comes before the process, whose first thread may have ended. */
	if (search_paths(&search, roots) || search_task(&search, proc, user->tid, user) ||
	    (user->pid != user->tid && search_task(&search, proc, user->pid, user)))
		return search.found;
	errno = search.failure;
	return NULL;
}

struct elf_file *find_narrow_vdso(const char *proc, const struct binary_user *user)
{
	uint64_t size = user->end - user->start;
	AUTO_FREE char *path = str_format("%s/%u/mem", proc, user->tid);
	AUTO_CLOSE int fd = size <= MAX_VDSO_BYTES ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	AUTO_FREE char *bytes = fd >= 0 ? mem_new(size, 1) : NULL;
	AUTO(elf_file_cleanup)
	struct elf_file *file = bytes && pread(fd, bytes, size, (off_t)user->start) == (ssize_t)size
					? elf_file_from_memory(bytes, size)
					: NULL;

	errno = ENOTSUP;
	return file && !file->wide ? TAKE(file) : NULL;
}

struct elf_file *find_mapped_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	return elf_file_from_memory(header, header->e_shoff +
						    (size_t)header->e_shnum * header->e_shentsize);
}
