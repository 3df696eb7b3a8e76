/* A result, opened for a command: found by its name, read with a progress line, and closed with
 * a warning if it was damaged or samples were lost. */
#pragma once

#include "options.h"
#include "samptop/store/folder.h"
#include "samptop/store/result.h"

struct open_result {
	/* The result's timeline, with a progress line for long walks. */
	struct timeline_proxy proxy;
	struct result_place place;
	struct result *result;
	uint64_t next_progress_ns;
	/* In the last walk, within the span that was asked for. */
	struct span asked;
	uint64_t lost;
};

/* `argument` is a RESULT, or NULL for the newest. A perf.data is imported. Deinit it even after a
 * failure. */
bool open_result_init(struct open_result *opened, const struct options *options,
		      const char *argument, struct error *err);
void open_result_deinit(struct open_result *opened);
/* The same without the warning. */
void open_result_close(struct open_result *opened);

/* The span of --from and --to, which count from the result's first interval. */
bool open_result_span(struct open_result *opened, const struct options *options, struct span *span,
		      struct error *err);

/* Fails if `output` is the file that is to be read. */
bool check_not_the_input(const char *output, const char *input, struct error *err);

/* The one RESULT on the command line, or NULL. */
static inline const char *result_argument(const struct options *options)
{
	return options->arguments.count ? options->arguments.items[0] : NULL;
}
