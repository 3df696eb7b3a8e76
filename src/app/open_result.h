/* Results, opened as one timeline for a command: found by their names, read with a progress line,
 * and closed with a warning if some were damaged or samples were lost. */
#pragma once

#include "options.h"
#include "samptop/store/result_set.h"

struct open_result {
	/* The set's timeline, with a progress line for long walks. */
	struct timeline_proxy proxy;
	char *name;
	struct result_set *set;
	uint64_t next_progress_ns;
	/* In the last walk, within the span that was asked for. */
	struct span asked;
	uint64_t lost;
};

/* `argument` is a RESULT, which may be an activity, or NULL for the newest. A perf.data is
 * imported. Fails also if -o names one of the files. Deinit it even after a failure. */
bool open_result_init(struct open_result *opened, const struct options *options,
		      const char *argument, struct error *err);
/* The same for all that the command line names, added up. */
bool open_result_init_all(struct open_result *opened, const struct options *options,
			  struct error *err);
void open_result_deinit(struct open_result *opened);
/* The same without the warning. */
void open_result_close(struct open_result *opened);

/* The span of --from and --to. */
bool open_result_span(struct open_result *opened, const struct options *options, struct span *span,
		      struct error *err);

/* Fails if `output`, which may be NULL, is the file that is to be read. */
bool check_not_the_input(const char *output, const char *input, struct error *err);

/* The one RESULT on the command line, or NULL. */
static inline const char *result_argument(const struct options *options)
{
	return options->arguments.count ? options->arguments.items[0] : NULL;
}
