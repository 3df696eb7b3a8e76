/* `samptop record`: saves a result without a screen. */
#include "commands.h"
#include "recording.h"

int cmd_record(struct options *options, struct error *err)
{
	if (!options->snapshot_when && (options->keys || options->where.count || options->kernel)) {
		error_usage(
			err,
			"a result holds every view, so give VIEW options to 'samptop view'; here they serve only --snapshot-when");
		return err->kind;
	}
	if (!options_check_binary_output(options, err))
		return err->kind;
	return recording_run(options, options->output, NULL, err);
}
