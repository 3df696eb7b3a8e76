#include "recording.h"

#include "collector.h"
#include "log.h"
#include "samptop/base/clock.h"
#include "samptop/base/units.h"
#include "samptop/run/recorder.h"

static void show_progress(struct collector *collector, struct recorder_progress progress)
{
	const struct options *options = collector->options;
	struct timeline *timeline = collection_timeline(collector->collection);
	AUTO_FREE char *elapsed = units_format_time(timeline->ops->extent(timeline).to_ns);
	AUTO_FREE char *total = units_format_time(options->duration_ns);
	AUTO_FREE char *download = collection_download_progress(collector->collection);
	char samples[TEXT_NUMBER_SIZE], lost[TEXT_NUMBER_SIZE], bytes[TEXT_NUMBER_SIZE];

	log_progress("recording: %s%s%s, %s samples, %s lost, %sB; %s", elapsed,
		     options->duration_ns ? " of " : "", options->duration_ns ? total : "",
		     text_si(samples, (double)progress.samples),
		     text_si(lost, (double)progress.lost), text_si(bytes, (double)progress.bytes),
		     download ? download : "Ctrl-C ends it");
}

static void record_until_done(struct collector *collector, struct recorder *recorder)
{
	uint64_t duration_ns = collector->options->duration_ns;
	uint64_t deadline_ns = duration_ns ? clock_ns(CLOCK_MONOTONIC) + duration_ns : UINT64_MAX;

	while (collector_wait(collector, deadline_ns) && clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
		struct recorder_progress progress = recorder_progress(recorder);

		if (progress.failed)
			return;
		/* A command has the terminal to itself. */
		if (!collector->child)
			show_progress(collector, progress);
	}
}

int recording_run(struct options *options, const char *output, struct recording_outcome *outcome,
		  struct error *err)
{
	AUTO(collector_cleanup) struct collector *collector = collector_new(options, err);

	if (!collector)
		return err->kind;
	struct recorder *recorder = recorder_new(
		&(struct recorder_options){
			.output = output,
			.saved = outcome->saved,
			.readers = options->shares ? &options->readers : NULL,
			.force = options->force,
			.activity = options_activity(options),
			.rotate_ns = options->rotate_ns,
			.keep = { (size_t)options->keep_count, options->keep_bytes },
			.run = &collection_timeline(collector->collection)->run,
			.lines = collector_lines_to_save(collector),
			.code = collector_code_to_save(collector),
			.listener = notice_router_listener(collector->notices) },
		err);

	if (!recorder)
		return err->kind;
	if (options->rotate_ns && options->rotate_ns < collector_interval_ns(options)) {
		AUTO_FREE char *interval = units_format_time(collector_interval_ns(options));

		log_message("warning: results hold whole intervals, so --rotate acts as %s",
			    interval);
	}
	collection_add_sink(collector->collection, recorder_sink(recorder));
	if (!collector_start(collector, err)) {
		collection_stop(collector->collection);
		recorder_discard(recorder);
		return err->kind;
	}
	record_until_done(collector, recorder);
	recorder_expect_end(recorder);
	collection_stop(collector->collection);
	collector_log_notes(collector);
	log_progress("finishing ...");
	recorder_finish(recorder, err);
	outcome->interrupted = collector->stop.number;
	return collector_finish(collector, err);
}
