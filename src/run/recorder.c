#include "samptop/run/recorder.h"

#include <string.h>

#include "new_result.h"
#include "samptop/base/clock.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/text.h"
#include "samptop/base/units.h"

/* A disk may stall for a minute. After that the resolver waits, and samples are lost. */
enum { MAX_WAITING_INTERVALS = 64 };

struct recorder {
	struct recorder_options options;
	struct job_queue *jobs;
	/* Once this is set, each interval is held until it is known whether it is the last. */
	atomic_bool ending;
	struct interval *held;

	struct new_result result;
	_Atomic uint64_t samples, lost, bytes;
	bool warned_of_size;

	atomic_bool failed;
	struct error err;
};

static void report_deleted(const struct recorder *recorder, const struct result_places *before,
			   const struct result_places *after)
{
	const char *newest = NULL;
	size_t deleted = 0, next = 0;

	vec_each (place, before) {
		if (next < after->count && strcmp(place->name, after->items[next].name) == 0) {
			next++;
		} else {
			newest = place->name;
			deleted++;
		}
	}
	if (deleted == 1)
		notice_send(&recorder->options.listener, NOTICE_INFO,
			    "deleted %s, the oldest rotated result", newest);
	else if (deleted)
		notice_send(&recorder->options.listener, NOTICE_INFO,
			    "deleted the %zu oldest rotated results, up to %s", deleted, newest);
}

static void delete_oldest(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	AUTO(result_places_deinit) struct result_places before = { 0 }, after = { 0 };
	char bytes[TEXT_NUMBER_SIZE];
	struct error err;

	if (!options->keep.count && !options->keep.bytes)
		return;
	if (options->keep.bytes && recorder->bytes > options->keep.bytes &&
	    !recorder->warned_of_size) {
		recorder->warned_of_size = true;
		notice_send(
			&options->listener, NOTICE_PROBLEM,
			"warning: that result alone has %sB, more than --keep-size, so no older one can stay",
			text_si(bytes, (double)recorder->bytes));
	}
	AUTO_FREE char *folder = folder_default(&err);

	if (!folder || !folder_list(folder, options->activity, &before, &err) ||
	    !folder_prune(folder, options->activity, options->keep, &err))
		notice_send(&options->listener, NOTICE_PROBLEM, "warning: %s", err.text);
	if (folder && folder_list(folder, options->activity, &after, NULL))
		report_deleted(recorder, &before, &after);
}

static void report_saved(const struct recorder *recorder, uint64_t length_ns)
{
	const struct new_result *result = &recorder->result;
	AUTO_FREE char *length = units_format_time(length_ns);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	char number[TEXT_NUMBER_SIZE];
	bool to_stdout = strcmp(result->name, "-") == 0;

	strbuf_format(&text, "saved %s%s (%s, %s samples",
		      recorder->err.kind ? "only a part, as " : "",
		      to_stdout ? "to standard output" : result->name, length,
		      text_si(number, (double)recorder->samples));
	if (recorder->lost)
		strbuf_format(&text, ", %s lost", text_si(number, (double)recorder->lost));
	strbuf_add(&text, ")");
	if (!to_stdout && strcmp(result->name, result->file.path) != 0)
		strbuf_format(&text, " in %s", result->file.path);
	notice_send(&recorder->options.listener, NOTICE_INFO, "%s", text.data);
}

static void end_result(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct new_result *result = &recorder->result;
	struct error *err = &recorder->err;
	uint64_t length_ns = result->span.to_ns - result->span.from_ns;

	if (options->lines && !err->kind)
		line_worker_wait(options->lines);
	/* A series goes on after someone has cleared it out. */
	if (options->rotate_ns && !recorder->ending && output_file_is_deleted(&result->file)) {
		notice_send(&options->listener, NOTICE_PROBLEM,
			    "warning: %s was deleted while it was being written",
			    result->file.path);
		new_result_deinit(result);
		return;
	}
	bool saved = new_result_finish(result, err);

	if (saved)
		report_saved(recorder, length_ns);
	if (saved && options->saved)
		strlist_add(options->saved, result->name);
	if (err->kind && result->file.replaces)
		error_set(err, "%s\n%s stays as it was", err->text, result->file.replaces);
	new_result_deinit(result);
	/* A recording that ended as soon as it began is worth no older one. */
	if (saved && !err->kind && (length_ns >= NS_PER_S || length_ns >= options->rotate_ns / 2))
		delete_oldest(recorder);
}

static bool is_over(const struct recorder *recorder, const struct interval *next)
{
	const struct new_result *result = &recorder->result;
	uint64_t age_ns = recorder->options.rotate_ns;
	struct span life = { result->span.from_ns, result->span.from_ns + age_ns };

	return output_file_is_deleted(&result->file) ||
	       (age_ns && !span_holds(life, next->start_ns, next->end_ns));
}

static bool open_result(struct recorder *recorder, struct error *err)
{
	const struct recorder_options *options = &recorder->options;

	recorder->samples = recorder->lost = 0;
	return new_result_open(&recorder->result, options->activity, options->output,
			       options->force, err) &&
	       (!options->readers || new_result_share(&recorder->result, *options->readers, err));
}

static bool write_interval(struct recorder *recorder, struct interval *interval)
{
	const struct recorder_options *options = &recorder->options;
	struct new_result *result = &recorder->result;
	struct error *err = &recorder->err;
	uint64_t samples = 0;

	if (options->lines)
		line_worker_ask(options->lines, interval->names);
	if (options->code)
		code_library_keep(options->code, interval, options->lines);
	if ((!result->name && !open_result(recorder, err)) ||
	    !new_result_add(result, options->run, options->rotate_ns ? RESULT_ROTATING : 0,
			    interval, err))
		return false;
	for (size_t i = 0; i < interval->cell_count; i++)
		if (interval->cells[i].cpu != CPU_NONE)
			samples += interval->cells[i].samples;
	recorder->samples += samples;
	recorder->lost += interval_lost(interval);
	recorder->bytes = result_writer_bytes(result->writer);
	return true;
}

static void append_job(void *context, void *interval)
{
	struct recorder *recorder = context;

	recorder->failed = recorder->err.kind || !write_interval(recorder, interval);
	interval_unref(interval);
}

static void rotate_and_append_job(void *context, void *interval)
{
	struct recorder *recorder = context;

	if (!recorder->failed && recorder->result.writer && is_over(recorder, interval))
		end_result(recorder);
	append_job(recorder, interval);
}

static void add_interval(void *context, struct interval *interval)
{
	struct recorder *recorder = context;

	if (recorder->held)
		job_queue_add(recorder->jobs, rotate_and_append_job, TAKE(recorder->held));
	if (recorder->ending)
		recorder->held = interval_ref(interval);
	else
		job_queue_add(recorder->jobs, rotate_and_append_job, interval_ref(interval));
}

static void end_intervals(void *context)
{
	struct recorder *recorder = context;

	if (recorder->held)
		job_queue_add(recorder->jobs, append_job, TAKE(recorder->held));
}

struct sink recorder_sink(struct recorder *recorder)
{
	return (struct sink){ add_interval, end_intervals, recorder };
}

static bool share_activity(const struct recorder_options *options, struct error *err)
{
	AUTO_FREE char *folder = folder_default(err);

	return folder && folder_share(folder, options->activity, *options->readers, err);
}

struct recorder *recorder_new(const struct recorder_options *options, struct error *err)
{
	struct recorder *recorder = mem_new(1, sizeof *recorder);
	struct new_result *result = &recorder->result;

	recorder->options = *options;
	recorder->jobs = job_queue_new("samptop-save", MAX_WAITING_INTERVALS, recorder);
	if ((options->readers && !share_activity(options, err)) || !open_result(recorder, err) ||
	    (result->file.created && !new_result_probe(result, err))) {
		recorder_discard(recorder);
		return NULL;
	}
	/* A pipe or a device stays open. */
	if (result->file.created)
		new_result_deinit(result);
	return recorder;
}

struct recorder_progress recorder_progress(struct recorder *recorder)
{
	return (struct recorder_progress){ recorder->samples, recorder->lost, recorder->bytes,
					   recorder->failed };
}

void recorder_expect_end(struct recorder *recorder)
{
	recorder->ending = true;
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
	job_queue_free(TAKE(recorder->jobs));
	if (recorder->result.name)
		end_result(recorder);
	bool ok = !recorder->err.kind;

	if (!ok)
		*err = recorder->err;
	recorder_discard(recorder);
	return ok;
}

void recorder_discard(struct recorder *recorder)
{
	job_queue_free(recorder->jobs);
	new_result_deinit(&recorder->result);
	free(recorder);
}
