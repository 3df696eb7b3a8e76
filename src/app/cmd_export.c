/* `samptop export`: writes a result in another tool's format. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "output.h"
#include "reading.h"

static bool check_options(const struct options *options, bool to_stdout, struct error *err)
{
	if (!options->profile_format)
		return error_usage(err, "say what to write: --format folded or --format pprof");
	if (options->wishes.events.count > 1)
		return error_usage(err, "-e takes one event here; pprof holds them all anyway");
	if (to_stdout && options->profile_format->binary && isatty(STDOUT_FILENO))
		return error_usage(err, "%s is not text; name a file with -o",
				   options->profile_format->name);
	return true;
}

static bool write_profile(FILE *out, const struct options *options, struct reading *reading,
			  struct error *err)
{
	const struct strlist *events = &options->wishes.events;
	struct span span;

	if (!reading_span(reading, options, &span, err))
		return false;
	struct query query = options_query(options, span);

	return options->profile_format->write(out, &reading->timeline, &query,
					      events->count ? events->items[0] : NULL, err);
}

static bool write_file(const struct options *options, struct reading *reading, struct error *err)
{
	AUTO(output_deinit) struct output output = { 0 };
	int fd = output_create(&output, options->output, options->force, err);
	AUTO_FCLOSE FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out || !write_profile(out, options, reading, err))
		return false;
	if (fflush(out) != 0 || ferror(out))
		return error_set(err, "cannot write %s: %s", options->output, strerror(errno));
	return output_commit(&output, err);
}

int cmd_export(struct options *options, struct error *err)
{
	bool to_stdout = !options->output || strcmp(options->output, "-") == 0;
	AUTO(reading_deinit) struct reading reading = { 0 };

	if (!check_options(options, to_stdout, err) ||
	    !reading_open(&reading, options, result_argument(options), err))
		return err->kind;
	if (to_stdout)
		write_profile(stdout, options, &reading, err);
	else
		write_file(options, &reading, err);
	return err->kind;
}
