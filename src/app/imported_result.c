#include "imported_result.h"

#include <fcntl.h>
#include <unistd.h>

#include "log.h"
#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/job_queue.h"
#include "samptop/import/import.h"
#include "samptop/store/result.h"

#define PROGRESS_PERIOD_NS (250 * NS_PER_MS)
/* How much of the time the first reading takes, roughly. */
#define READING_SHARE 0.2
enum { MAX_WAITING_INTERVALS = 4 };

struct import_output {
	const char *path;
	uint64_t next_progress_ns;
	struct imported_result *result;

	/* Packing a result takes about as long as naming it, so the writer has its own thread. */
	struct job_queue *jobs;
	struct result_writer *writer;
	atomic_bool failed;
};

static bool show_progress(void *context, enum import_phase phase, double share)
{
	struct import_output *output = context;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns >= output->next_progress_ns) {
		output->next_progress_ns = now_ns + PROGRESS_PERIOD_NS;
		log_progress("importing %s: %.0f%%", output->path,
			     100 * (phase == IMPORT_READING
					    ? READING_SHARE * share
					    : READING_SHARE + (1 - READING_SHARE) * share));
	}
	return true;
}

static void write_job(void *context, void *item)
{
	struct import_output *output = context;
	struct interval *interval = item;

	output->failed = !result_writer_add(output->writer, interval, NULL);
	for (size_t i = 0; i < interval->plan->lanes.count; i++)
		output->result->samples += interval->lanes[i].taken;
	output->result->length_ns = interval->end_ns;
	interval_unref(interval);
}

static bool add_interval(void *context, struct interval *interval)
{
	struct import_output *output = context;

	job_queue_add(output->jobs, write_job, interval_ref(interval));
	return !output->failed;
}

static bool write_result(struct import_output *output, struct import *import, int fd,
			 struct error *err)
{
	output->writer =
		result_writer_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), "a temporary file in $TMPDIR",
				  import_run_info(import), 0, err);
	if (!output->writer)
		return false;
	output->jobs = job_queue_new("samptop-save", MAX_WAITING_INTERVALS, output);
	bool whole = import_each(import, add_interval, output, err);

	job_queue_free(output->jobs);
	return result_writer_finish(output->writer, err->kind ? NULL : err) && whole;
}

/* A table knows what it will ask for, and reading DWARF can take longer than all the rest. */
static enum import_detail detail_for(const struct options *options)
{
	if (options->mode & (MODE_VIEW | MODE_DIFF))
		return options_need_lines(options) ? IMPORT_LINES : IMPORT_FUNCTIONS;
	return options->no_lines ? IMPORT_ADDRESSES : IMPORT_LINES;
}

bool imported_result_make(struct imported_result *result, const struct options *options,
			  const char *path, struct error *err)
{
	struct import_output output = { path, clock_ns(CLOCK_MONOTONIC) + PROGRESS_PERIOD_NS,
					result };
	struct kernel kernel;

	*result = (struct imported_result){ -1 };
	kernel_init_real(&kernel);
	AUTO(registry_cleanup)
	struct registry *registry = registry_new(
		&kernel, options->mode == MODE_EXPORT ? REGISTRY_NO_CONFIG : options->config, err);

	if (!registry || !options_check_debuginfod(options, err))
		return false;
	AUTO(import_cleanup)
	struct import *import = import_new(&(struct import_options){ path,
								     options->symfs,
								     options->debuginfod,
								     detail_for(options),
								     registry,
								     { show_progress, &output } },
					   err);
	int fd = import ? file_open_temporary(err) : -1;
	bool whole = fd >= 0 && write_result(&output, import, fd, err);

	log_progress_end();
	if (!whole) {
		fd_cleanup(&fd);
		return false;
	}
	vec_each (note, import_notes(import))
		log_message("%s: %s", path, *note);
	result->fd = fd;
	return true;
}
