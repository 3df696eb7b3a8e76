#include "samptop/run/recorder.h"

#include <unistd.h>

#include "next_result.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/text.h"
#include "samptop/base/units.h"
#include "samptop/run/output_file.h"
#include "samptop/store/result.h"

/* A disk may stall for a minute. After that the resolver waits, and samples are lost. */
enum { MAX_WAITING_INTERVALS = 64 };

struct recorder {
	struct recorder_options options;
	struct job_queue *jobs;
	struct output_file output;
	_Atomic bool committed;

	/* The current result. Its writer is made at its first interval, and until then we hold
	 * `fd`. */
	struct result_place place;
	int fd;
	struct result_writer *writer;
	struct span span;
	_Atomic uint64_t samples, lost, bytes;

	_Atomic bool failed;
	struct error err;
};

static bool create_file(struct recorder *recorder, struct error *err)
{
	const struct recorder_options *options = &recorder->options;

	result_place_deinit(&recorder->place);
	if (options->output) {
		recorder->place =
			(struct result_place){ str_dup(options->output), str_dup(options->output) };
		recorder->fd =
			output_file_create(&recorder->output, options->output, options->force, err);
	} else {
		recorder->fd = create_next_result(options->activity, &recorder->place, err);
	}
	return recorder->fd >= 0;
}

static void prune(const struct recorder_options *options)
{
	if (!options->keep.count && !options->keep.bytes)
		return;
	struct error err;
	AUTO_FREE char *folder = folder_default(&err);

	if (!folder || !folder_prune(folder, options->activity, options->keep, &err))
		notice_send(&options->listener, NOTICE_PROBLEM, "warning: %s", err.text);
}

static bool begin_result(struct recorder *recorder, uint64_t start_ns, struct error *err)
{
	const struct recorder_options *options = &recorder->options;

	if (recorder->fd < 0 && !create_file(recorder, err))
		return false;
	recorder->writer = result_writer_new(recorder->fd, recorder->place.path, options->run,
					     options->rotate_ns ? RESULT_ROTATING : 0, err);
	recorder->fd = -1;
	recorder->span = (struct span){ start_ns, start_ns };
	recorder->samples = recorder->lost = 0;
	return recorder->writer;
}

static void report_saved(const struct recorder *recorder)
{
	AUTO_FREE char *length = units_format_time(recorder->span.to_ns - recorder->span.from_ns);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	char number[TEXT_NUMBER_SIZE];

	strbuf_format(&text, "saved %s (%s, %s samples", recorder->place.name, length,
		      text_si(number, (double)recorder->samples));
	if (recorder->lost)
		strbuf_format(&text, ", %s lost", text_si(number, (double)recorder->lost));
	strbuf_add(&text, ")");
	if (!recorder->options.output)
		strbuf_format(&text, " in %s", recorder->place.path);
	notice_send(&recorder->options.listener, NOTICE_INFO, "%s", text.data);
}

/* `err` is NULL after a failure, when only what is in the file already counts. */
static bool end_result(struct recorder *recorder, struct error *err)
{
	if (recorder->options.lines && err)
		line_worker_wait(recorder->options.lines);
	bool ok = result_writer_finish(TAKE(recorder->writer), err);

	if (recorder->committed && recorder->span.to_ns > recorder->span.from_ns)
		report_saved(recorder);
	return ok;
}

static void count(struct recorder *recorder, const struct interval *interval)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < interval->cell_count; i++)
		samples += interval->cells[i].samples;
	recorder->lost += interval_lost(interval);
	recorder->samples += samples;
	recorder->bytes = result_writer_bytes(recorder->writer);
	recorder->span.to_ns = interval->end_ns;
}

static bool is_due(const struct recorder *recorder, const struct interval *next)
{
	uint64_t age_ns = recorder->options.rotate_ns;
	struct span life = { recorder->span.from_ns, recorder->span.from_ns + age_ns };

	return age_ns && !span_holds(life, next->start_ns, next->end_ns);
}

static bool write_interval(struct recorder *recorder, struct interval *interval, struct error *err)
{
	if (recorder->writer && is_due(recorder, interval) && !end_result(recorder, err))
		return false;
	bool begins = !recorder->writer;

	if (begins && !begin_result(recorder, interval->start_ns, err))
		return false;
	if (!result_writer_add(recorder->writer, interval, err))
		return false;
	count(recorder, interval);
	if (recorder->options.lines)
		line_worker_ask(recorder->options.lines, interval->names);
	if (begins)
		prune(&recorder->options);
	return true;
}

static void write_job(void *context, void *item)
{
	struct recorder *recorder = context;

	if (!recorder->failed)
		recorder->failed = !write_interval(recorder, item, &recorder->err);
	interval_unref(item);
}

struct recorder *recorder_new(const struct recorder_options *options, struct error *err)
{
	struct recorder *recorder = mem_new(1, sizeof *recorder);

	recorder->options = *options;
	/* Now too, so that lower limits make room on a disk that earlier results have filled. */
	prune(options);
	if (!create_file(recorder, err)) {
		result_place_deinit(&recorder->place);
		free(recorder);
		return NULL;
	}
	recorder->jobs = job_queue_new("samptop-save", MAX_WAITING_INTERVALS, recorder);
	return recorder;
}

bool recorder_commit(struct recorder *recorder, struct error *err)
{
	recorder->committed = output_file_commit(&recorder->output, err);
	return recorder->committed;
}

static void add_interval(void *context, struct interval *interval)
{
	job_queue_add(((struct recorder *)context)->jobs, write_job, interval_ref(interval));
}

struct sink recorder_sink(struct recorder *recorder)
{
	return (struct sink){ .add = add_interval, .context = recorder };
}

struct recorder_progress recorder_progress(struct recorder *recorder)
{
	return (struct recorder_progress){ recorder->samples, recorder->lost, recorder->bytes,
					   recorder->failed };
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
	job_queue_free(recorder->jobs);
	bool ok = !recorder->failed;

	if (recorder->writer)
		ok = end_result(recorder, ok ? &recorder->err : NULL) && ok;
	bool empty = recorder->span.to_ns == recorder->span.from_ns;

	if (!recorder->options.output && recorder->place.path && (empty || !recorder->committed))
		unlink(recorder->place.path);
	if (!ok && !err->kind)
		*err = recorder->err;
	fd_cleanup(&recorder->fd);
	output_file_deinit(&recorder->output);
	result_place_deinit(&recorder->place);
	free(recorder);
	return ok;
}
