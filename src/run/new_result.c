#include "new_result.h"

#include <string.h>
#include <unistd.h>

#include "samptop/base/file.h"
#include "samptop/store/folder.h"

bool new_result_open(struct new_result *result, const char *activity, const char *output,
		     bool force, struct error *err)
{
	*result = (struct new_result){ .name = str_dup(output) };
	if (output)
		return output_file_open(&result->file, output, force, err);
	AUTO(result_place_deinit) struct result_place place = { 0 };
	AUTO_FREE char *folder = folder_default(err);
	int fd = folder ? folder_create(folder, activity, &place, err) : -1;

	if (fd < 0)
		return false;
	result->name = TAKE(place.name);
	output_file_adopt(&result->file, fd, place.path);
	return true;
}

bool new_result_share(struct new_result *result, gid_t group, struct error *err)
{
	return (fchown(result->file.fd, (uid_t)-1, group) == 0 &&
		fchmod(result->file.fd, 0640) == 0) ||
	       output_file_fail(&result->file, err);
}

bool new_result_probe(struct new_result *result, struct error *err)
{
	/* A block: some file systems keep less than that beside the name, even when full. */
	static const char block[4096];

	return file_write_all(result->file.fd, block, sizeof block) ||
	       output_file_fail(&result->file, err);
}

bool new_result_add(struct new_result *result, const struct run_info *run, unsigned marks,
		    struct interval *interval, struct error *err)
{
	const struct output_file *file = &result->file;

	if (!result->writer) {
		int fd = output_file_dup(file, err);
		const char *path = file->replaces ? file->replaces : file->path;

		result->writer = fd < 0 ? NULL : result_writer_new(fd, path, run, marks, err);
		result->span = (struct span){ interval->start_ns, interval->start_ns };
	}
	if (!result->writer || !result_writer_add(result->writer, interval, err))
		return false;
	result->span.to_ns = interval->end_ns;
	return true;
}

bool new_result_finish(struct new_result *result, struct error *err)
{
	struct output_file *file = &result->file;

	if (result->writer)
		result_writer_finish(TAKE(result->writer), err->kind ? NULL : err);
	if (result->span.to_ns == result->span.from_ns)
		return false;
	AUTO_FREE char *intended = str_dup(file->replaces ? file->replaces : file->path);

	if (!output_file_keep(file, !err->kind, err->kind ? NULL : err))
		return false;
	if (strcmp(file->path, intended) != 0) {
		free(result->name);
		result->name = str_dup(file->path);
	}
	return true;
}

void new_result_deinit(struct new_result *result)
{
	if (result->writer)
		result_writer_finish(result->writer, NULL);
	output_file_deinit(&result->file);
	free(result->name);
	*result = (struct new_result){ 0 };
}
