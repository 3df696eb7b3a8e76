/* `samptop export`: writes a result in another tool's format. */
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "open_result.h"
#include "samptop/run/output_file.h"

static bool check_options(const struct options *options, bool to_stdout, struct error *err)
{
	if (!options->profile_format)
		return error_usage(err, "say what to write: --format folded or --format pprof");
	if (options->event_spec.events.count > 1)
		return error_usage(err, "-e takes one event here; pprof holds them all anyway");
	if (to_stdout && options->profile_format->binary && isatty(STDOUT_FILENO))
		return error_usage(err, "%s is not text; name a file with -o",
				   options->profile_format->name);
	return true;
}

static bool write_profile(FILE *out, const struct options *options, struct open_result *opened,
			  struct error *err)
{
	const struct strlist *events = &options->event_spec.events;
	struct span span;

	if (!open_result_span(opened, options, &span, err))
		return false;
	struct query query = options_query(options, span);

	return options->profile_format->write(out, &opened->proxy.timeline, &query,
					      events->count ? events->items[0] : NULL, err);
}

static bool write_file(const struct options *options, struct open_result *opened, struct error *err)
{
	AUTO(output_file_deinit) struct output_file file = { 0 };

	if (!check_not_the_input(options->output, opened->place.path, err) ||
	    !output_file_open(&file, options->output, options->force, err))
		return false;
	int fd = output_file_dup(&file, err);
	AUTO_FCLOSE FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (out && !write_profile(out, options, opened, err))
		return false;
	if (!out || fflush(out) != 0 || ferror(out))
		return output_file_fail(&file, err);
	return output_file_keep(&file, true, err);
}

int cmd_export(struct options *options, struct error *err)
{
	bool to_stdout = !options->output || strcmp(options->output, "-") == 0;
	AUTO(open_result_deinit) struct open_result opened = { 0 };

	if (!check_options(options, to_stdout, err) ||
	    !open_result_init(&opened, options, result_argument(options), err))
		return err->kind;
	if (to_stdout)
		write_profile(stdout, options, &opened, err);
	else
		write_file(options, &opened, err);
	return err->kind;
}
