/* A collection: a sampler and a resolver at work, and the list of sinks that get their intervals.
 * The first sink is the history. For one thread at a time, unless a function says otherwise. */
#pragma once

#include "samptop/model/timeline.h"
#include "samptop/run/sink.h"
#include "samptop/sample/sampler.h"
#include "samptop/symbols/code_library.h"

struct collection_options {
	/* What this points to must outlive the collection. */
	struct sampler_options sampler;
	/* Copied. The collection sets its time. */
	const struct run_info *run;
	/* The history reaches this far back, or as far as fits these bytes. */
	uint64_t history_ns;
	size_t history_bytes;
	bool debuginfod;
	/* Hold the samples to the kernel's totals. */
	bool totals;
	/* Collect waits from the start; and the share of a CPU that may take, or 0 for the default.
	 */
	bool waits;
	double wait_budget;
	/* Read the memory of runtimes, for the names of their programs' functions. */
	bool runtimes;
	/* Read processes' command lines and users. */
	bool commands;
	/* See struct stack_sizes. */
	bool frugal_stacks;
	/* The first word of COMMAND, or NULL. */
	const char *program;
	/* Called on another thread when source lines have been added. May be NULL. */
	void (*lines_added)(void *context);
	void *context;
};

struct collection;

/* Opens the events of `request`, whose reference it takes, and starts threads. Nothing is sampled
 * yet. */
struct collection *collection_new(const struct collection_options *options, struct plan *request,
				  struct error *err);
/* It must not be running, and whatever borrows from it must have been freed. */
void collection_free(struct collection *collection);

/* Before the start. Sinks are served in the order in which they were added. */
void collection_add_sink(struct collection *collection, struct sink sink);
void collection_start(struct collection *collection);
/* Goes on under another plan, and takes the reference. On failure all stays as it was. */
bool collection_change(struct collection *collection, struct plan *request, struct error *err);
/* Collects waits too, from the next interval on. */
bool collection_add_waits(struct collection *collection, struct error *err);
/* Ends the last interval, delivers it, and ends each sink. Does nothing unless it is running. */
void collection_stop(struct collection *collection);

/* The rest is safe from any thread. */

struct timeline *collection_timeline(struct collection *collection);
/* Has the events first asked for, and no samples: for checking columns before anything runs. */
struct timeline *collection_preview(struct collection *collection);
struct line_worker *collection_lines(struct collection *collection);
struct code_library *collection_code(struct collection *collection);
/* A line on the download of debug files under way, for the caller to free; or NULL. */
char *collection_download_progress(struct collection *collection);
