/* `samptop report`: says why it is slow, from results or from a recording that it makes first. */
#include "commands.h"
#include "log.h"
#include "open_result.h"
#include "output.h"
#include "ratios.h"
#include "recording.h"

static bool write_report(struct output *output, const struct options *options, struct error *err)
{
	AUTO(extra_ratios_deinit) struct extra_ratios ratios = { 0 };
	AUTO(open_result_deinit) struct open_result opened = { 0 };
	AUTO(diagnosis_deinit) struct diagnosis diagnosis = { 0 };
	struct span span;

	if (!extra_ratios_init(&ratios, options, err) ||
	    !open_result_init_all(&opened, options, err) ||
	    !open_result_span(&opened, options, &span, err))
		return false;
	struct query query = extra_ratios_query(&ratios, options, span);

	if (!diagnosis_init(&diagnosis, &opened.proxy.timeline, &query, err))
		return false;
	log_progress_end();
	diagnosis.result_name = options->arguments.count > 1 ? NULL : opened.name;
	diagnosis.source_dirs = &options->source_dirs;
	return options->report_format->write(output->stream, &diagnosis, err) &&
	       output_keep(output, err);
}

int cmd_report(struct options *options, struct error *err)
{
	AUTO(output_deinit) struct output output = { 0 };
	int status = 0;

	if (!query_check_conditions(&options->where, err) || !output_open(&output, options, err))
		return err->kind;
	if (options_report_collects(options)) {
		options->waits = true;
		if (!options->chose_stacks)
			options->stacks = STACKS_DWARF;
		status = recording_run(options, NULL,
				       &(struct recording_outcome){ &options->arguments }, err);
	}
	return !err->kind && write_report(&output, options, err) ? status : (int)err->kind;
}
