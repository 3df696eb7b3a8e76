#include "find_recorded.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "find_build.h"
#include "samptop/base/file.h"

enum { ROOT_SYMFS };

struct recorded_files *recorded_files_new(const struct recorded_machine *machine,
					  struct debuginfod *debuginfod)
{
	struct recorded_files files = { machine, debuginfod };

	roots_init(&files.roots, NULL, NULL);
	if (machine->symfs)
		files.roots.fds[ROOT_SYMFS] =
			open(machine->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return mem_dup(&files, 1, sizeof files);
}

void recorded_files_free(struct recorded_files *files)
{
	if (files)
		roots_deinit(&files->roots);
	free(files);
}

struct elf_file *find_recorded_copy(const struct recorded_files *files, const char *path,
				    const char *build_id)
{
	char *symfs = (char *)files->machine->symfs;

	if (!*build_id)
		return roots_open(&files->roots, ROOT_SYMFS, path);
	return find_build(path, build_id, &(struct strlist){ &symfs, symfs != NULL }, NULL);
}

struct elf_file *find_recorded_file(const struct recorded_files *files, const char *path,
				    const char *build_id)
{
	struct elf_file *copy = find_recorded_copy(files, path, build_id);
	int failure = errno;

	if (copy || !files->debuginfod || !*build_id)
		return copy;
	struct debuginfod_download download = debuginfod_fetch(files->debuginfod, build_id, true);

	copy = TAKE(download.code);
	if (!copy && download.debug && build_has_code(download.debug))
		copy = TAKE(download.debug);
	debuginfod_download_deinit(&download);
	errno = failure;
	return copy;
}

void find_recorded_debug_file(const struct recorded_files *files, struct debug_files *debug_files)
{
	const char *build_id = debug_files->code->build_id;
	AUTO_FREE char *entry = debug_files->dwarf ? NULL : build_cache_entry(build_id);
	AUTO_FREE char *path = entry ? str_format("%s/debug", entry) : NULL;
	AUTO(elf_file_cleanup)
	struct elf_file *cached =
		path ? elf_file_new(file_open_regular(AT_FDCWD, path, NULL)) : NULL;

	if (cached && strcmp(cached->build_id, build_id) == 0)
		debug_files_add(debug_files, cached, NULL);
	if (debug_files->dwarf || !files->debuginfod || !*build_id)
		return;
	AUTO(debuginfod_download_deinit)
	struct debuginfod_download download = debuginfod_fetch(files->debuginfod, build_id, false);

	if (download.debug)
		debug_files_add(debug_files, download.debug, download.shared_dwarf);
}

char *explain_recorded_failure(const struct recorded_files *files, const char *name,
			       const char *build_id, int failure)
{
	const char *symfs = files->machine->symfs;

	if (!*build_id && symfs)
		return str_format(
			"%s has no build id in the recording, and no copy under --symfs %s", name,
			symfs);
	if (!*build_id)
		return str_format(
			"%s has no build id in the recording: vouch for a copy with --symfs DIR, which may be /",
			name);
	return str_format("%s %s: bring a copy with --symfs DIR or 'perf archive'%s", name,
			  failure == ESTALE ? "here is not the build that was recorded"
					    : "is not on this machine",
			  files->debuginfod ? "" : ", or try --debuginfod");
}
