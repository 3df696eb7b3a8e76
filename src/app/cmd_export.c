/* `samptop export`: writes a result in another tool's format. */
#include <unistd.h>

#include "commands.h"
#include "open_result.h"
#include "output.h"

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

int cmd_export(struct options *options, struct error *err)
{
	bool to_stdout = output_is_stdout(options);
	AUTO(open_result_deinit) struct open_result opened = { 0 };
	AUTO(output_deinit) struct output output = { 0 };

	if (check_options(options, to_stdout, err) && open_result_init_all(&opened, options, err) &&
	    output_open(&output, options, err) &&
	    write_profile(output.stream, options, &opened, err))
		output_keep(&output, err);
	return err->kind;
}
