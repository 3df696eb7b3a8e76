/* `samptop record`: saves a result without a screen, or one for each run of COMMAND. */
#include "commands.h"
#include "log.h"
#include "recording.h"
#include "samptop/store/folder.h"

static void warn_of_earlier_runs(const char *activity)
{
	AUTO(result_places_deinit) struct result_places earlier = { 0 };
	AUTO_FREE char *folder = folder_default(NULL);

	if (folder && folder_list(folder, activity, &earlier, NULL) && earlier.count)
		log_message(
			"warning: %s already has %zu result%s, which diff will count as runs too; --activity names another",
			activity, earlier.count, earlier.count == 1 ? "" : "s");
}

static int record_runs(struct options *options, struct error *err)
{
	const struct options before = *options;
	struct recording_outcome outcome = { 0 };

	warn_of_earlier_runs(options_activity(options));
	for (unsigned run = 1; run <= options->repeat; run++) {
		int status = recording_run(options, NULL, &outcome, err);

		/* What the run's collector put there. */
		options->target.pids.count = before.target.pids.count;
		options->code = before.code;
		if (!err->kind && (status || outcome.interrupted))
			log_message(
				"run %u of %u %s, so it is the last; delete its result before you compare",
				run, (unsigned)options->repeat,
				outcome.interrupted ? "was interrupted" : "failed");
		if (status || outcome.interrupted)
			return status;
	}
	return 0;
}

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
	if (options->repeat)
		return record_runs(options, err);
	return recording_run(options, options->output, &(struct recording_outcome){ 0 }, err);
}
