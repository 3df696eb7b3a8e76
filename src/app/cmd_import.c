/* `samptop import`: saves a perf.data as a result. */
#include <sys/sendfile.h>

#include "commands.h"
#include "imported_result.h"
#include "log.h"
#include "open_result.h"
#include "samptop/base/units.h"
#include "samptop/run/output_file.h"
#include "samptop/store/folder.h"

/* A mistake in -o shows at once. But the file is made only when its contents are ready, so that an
 * interrupt leaves nothing behind. */
static bool check_output(const struct options *options, struct output_file *file, struct error *err)
{
	if (!options->output)
		return true;
	if (!options_check_binary_output(options, err) ||
	    !check_not_the_input(options->output, result_argument(options), err) ||
	    !output_file_open(file, options->output, options->force, err))
		return false;
	if (file->created)
		output_file_deinit(file);
	return true;
}

static bool open_output(const struct options *options, struct output_file *file,
			struct result_place *place, struct error *err)
{
	if (options->output)
		return file->path || output_file_open(file, options->output, options->force, err);
	AUTO_FREE char *folder = folder_default(err);
	int fd = folder ? folder_create(folder, options_activity(options), place, err) : -1;

	if (fd >= 0)
		output_file_adopt(file, fd, place->path);
	return fd >= 0;
}

static bool copy_to(struct output_file *file, int from, struct error *err)
{
	off_t offset = 0;
	ssize_t sent;

	while ((sent = sendfile(file->fd, from, &offset, 1 << 30)) > 0)
		continue;
	return sent < 0 ? output_file_fail(file, err) : output_file_keep(file, true, err);
}

int cmd_import(struct options *options, struct error *err)
{
	AUTO(output_file_deinit) struct output_file file = { 0 };
	AUTO(result_place_deinit) struct result_place place = { 0 };
	struct imported_result imported;
	char samples[TEXT_NUMBER_SIZE];

	if (!check_output(options, &file, err) ||
	    !imported_result_make(&imported, options, result_argument(options), err))
		return err->kind;
	AUTO_CLOSE int fd = imported.fd;
	AUTO_FREE char *length = units_format_time(imported.length_ns);

	if (open_output(options, &file, &place, err) && copy_to(&file, fd, err))
		log_message("saved %s (%s, %s samples)%s%s", place.name ? place.name : file.path,
			    length, text_si(samples, (double)imported.samples),
			    place.name ? " in " : "", place.name ? file.path : "");
	return err->kind;
}
