#include "output.h"

#include <string.h>

bool output_is_stdout(const struct options *options)
{
	return !options->output || strcmp(options->output, "-") == 0;
}

bool output_open(struct output *output, const struct options *options, struct error *err)
{
	if (output_is_stdout(options)) {
		output->stream = stdout;
		return true;
	}
	if (!output_file_open(&output->file, options->output, options->force, err))
		return false;
	int fd = output_file_dup(&output->file, err);

	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	return output->stream || output_file_fail(&output->file, err);
}

bool output_keep(struct output *output, struct error *err)
{
	if (output->stream == stdout)
		return true;
	if (fflush(output->stream) != 0 || ferror(output->stream))
		return output_file_fail(&output->file, err);
	return output_file_keep(&output->file, true, err);
}

void output_deinit(struct output *output)
{
	if (output->stream != stdout)
		stream_cleanup(&output->stream);
	output_file_deinit(&output->file);
}
