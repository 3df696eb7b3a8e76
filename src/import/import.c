#include "samptop/import/import.h"

#include <errno.h>
#include <sys/stat.h>

#include "perf_file.h"
#include "record_feed.h"
#include "recorded_plan.h"
#include "recorded_source.h"
#include "samptop/symbols/line_worker.h"

struct import {
	struct import_options options;
	struct recording *recording;
	struct plan *plan;
	struct run_info run;
	struct strlist notes;
};

/* What lasts while import_each() runs. */
struct import_walk {
	struct import *import;
	interval_visitor *visit;
	void *context;
	bool ended;
	struct line_worker *lines;
	struct record_feed *feed;

	/* The hints on modules without names, and the samples of each. */
	struct intern hints;
	VEC(uint64_t) hint_samples;
	uint64_t samples;
};

bool import_recognizes(const char *path)
{
	return perf_file_recognize(path);
}

static const char *shown_name(const struct import *import)
{
	return strcmp(import->options.path, "-") == 0 ? "standard input" : import->options.path;
}

static bool refuse_empty(const struct recording *recording, struct error *err)
{
	if (recording->has_counts_only)
		return error_set(
			err, "it has the counts of 'perf stat', and no samples; use 'perf record'");
	if (recording->has_trace)
		return error_set(
			err,
			"it has a hardware trace, and no samples; make some of it with 'perf inject --itrace=i100us --strip'");
	if (recording->warnings.count)
		return error_set(err, "no sample can be read, since %.*s",
				 (int)strcspn(recording->warnings.items[0], ":"),
				 recording->warnings.items[0]);
	return error_set(err, "it has no samples; record for longer, or more often with -F");
}

static bool check_options(const struct import_options *options, struct error *err)
{
	struct stat info;

	if (options->symfs && stat(options->symfs, &info) < 0)
		return error_usage(err, "--symfs %s: %s", options->symfs, strerror(errno));
	return !options->symfs || S_ISDIR(info.st_mode) ||
	       error_usage(err, "--symfs %s: it is no folder", options->symfs);
}

struct import *import_new(const struct import_options *options, struct error *err)
{
	if (!check_options(options, err))
		return NULL;
	AUTO(import_cleanup) struct import *import = mem_new(1, sizeof *import);
	struct recording *recording = import->recording = recording_new();

	import->options = *options;
	if (perf_file_read(recording, options->path, &options->progress, err) &&
	    !(import->plan = recorded_plan_new(recording, options->registry)))
		refuse_empty(recording, err);
	if (!import->plan) {
		if (err->kind)
			error_wrap(err, "cannot read %s", shown_name(import));
		return NULL;
	}
	recording->machine.symfs = options->symfs;
	recording->machine.kernel_release = recording->release;
	recorded_run_init(&import->run, recording, import->plan);
	strlist_extend(&import->notes, &import->plan->notes);
	return TAKE(import);
}

void import_free(struct import *import)
{
	if (!import)
		return;
	recording_free(import->recording);
	plan_unref(import->plan);
	run_info_deinit(&import->run);
	strlist_deinit(&import->notes);
	free(import);
}

void import_cleanup(struct import **import)
{
	import_free(*import);
}

const struct run_info *import_run_info(const struct import *import)
{
	return &import->run;
}

const struct strlist *import_notes(const struct import *import)
{
	return &import->notes;
}

static void count_unnamed(struct import_walk *walk, const struct interval *interval)
{
	const struct names *names = interval->names;

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		const struct function *function =
			names_function(names, names_location(names, cell->location)->function);
		uint32_t advice = names_module(names, function->module)->advice;

		walk->samples += cell->samples;
		if (!advice || !(function->flags & FUNCTION_UNNAMED))
			continue;
		uint32_t hint = intern_add(&walk->hints, names_string(names, advice));

		if (hint == walk->hint_samples.count)
			vec_push(&walk->hint_samples, 0);
		walk->hint_samples.items[hint] += cell->samples;
	}
}

/* One line, with the hint that would name most. */
static void note_unnamed(const struct import_walk *walk)
{
	const uint64_t *samples = walk->hint_samples.items;
	uint64_t all = 0;
	uint32_t best = 0;

	for (uint32_t i = 0; i < walk->hint_samples.count; i++) {
		all += samples[i];
		best = samples[i] > samples[best] ? i : best;
	}
	if (all && all >= walk->samples / 100)
		strlist_format(&walk->import->notes, "%.0f%% of the samples have no name; %s",
			       100.0 * (double)all / (double)walk->samples,
			       intern_text(&walk->hints, best));
}

/* Time passes faster than lines are read, so they would come too late to be saved. */
static void deliver(void *context, struct interval *interval)
{
	struct import_walk *walk = context;

	if (walk->ended)
		return;
	if (walk->lines && interval->cell_count) {
		line_worker_ask(walk->lines, interval->names);
		line_worker_wait(walk->lines);
	}
	count_unnamed(walk, interval);
	walk->ended = !walk->visit(walk->context, interval);
}

static void take_record(void *context, const struct file_record *record, uint64_t time_ns)
{
	record_feed_take(((struct import_walk *)context)->feed, record, time_ns);
}

static bool goes_on(void *context, double share)
{
	const struct import_walk *walk = context;
	const struct import_progress *progress = &walk->import->options.progress;

	return !walk->ended && progress->report(progress->context, IMPORT_NAMING, share);
}

static bool feed_resolver(struct import_walk *walk, struct resolver *resolver, struct error *err)
{
	struct import *import = walk->import;
	struct recording *recording = import->recording;
	bool disordered = false;

	walk->feed = record_feed_new(recording, import->plan, resolver);
	walk->ended |= !record_chunks_walk(&recording->chunks, &recording->events,
					   &(struct ordered_visitor){ take_record, goes_on, walk },
					   &disordered, err);
	record_feed_finish(walk->feed, &import->notes);
	if (disordered)
		strlist_format(
			&import->notes,
			"its records are too far out of order for %d MiB: totals hold, but some samples may have wrong times or no names",
			MAX_LOADED_CHUNK_BYTES >> 20);
	note_unnamed(walk);
	return !walk->ended || (err->kind && error_wrap(err, "cannot read %s", shown_name(import)));
}

bool import_each(struct import *import, interval_visitor *visit, void *context, struct error *err)
{
	static const struct target everything;
	struct import_walk walk = { import, visit, context };
	AUTO_FREE struct task_source *source = recorded_source_new(import->recording);
	struct kernel running;

	kernel_init_real(&running);
	struct binary_cache *binaries = binary_cache_new(
		&(struct binary_cache_options){ .kernel = &running,
						.debuginfod = import->options.debuginfod,
						.recorded = &import->recording->machine });
	struct resolver *resolver = resolver_new(&(struct resolver_options){
		.target = &everything,
		.binaries = binaries,
		.deliver = deliver,
		.context = &walk,
		.source = source,
		.functions_only = import->options.detail == IMPORT_FUNCTIONS });

	walk.lines = import->options.detail == IMPORT_LINES ? line_worker_new(binaries, NULL, NULL)
							    : NULL;
	bool whole = feed_resolver(&walk, resolver, err);

	line_worker_free(walk.lines);
	resolver_free(resolver);
	binary_cache_free(binaries);
	intern_deinit(&walk.hints);
	vec_deinit(&walk.hint_samples);
	return whole;
}
