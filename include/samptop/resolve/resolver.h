/* The resolver: follows tasks and their mappings, names each sample, and adds the samples up
 * into intervals. */
#pragma once

#include "samptop/model/instant_source.h"
#include "samptop/model/record_queue.h"
#include "samptop/model/stack_sizes.h"
#include "samptop/model/target.h"
#include "samptop/resolve/task_source.h"
#include "samptop/symbols/binary_cache.h"

struct totals_options {
	/* Hold the samples to the kernel's totals of CPU time and page faults. */
	bool wanted;
	/* Samples come from the events of our own user's tasks, not of whole CPUs. */
	bool per_task;
	/* Some CPUs are not sampled. */
	bool some_cpus;
};

/* What it points to must outlive the resolver. */
struct resolver_options {
	const struct kernel *kernel;
	const struct target *target;
	struct binary_cache *binaries;
	/* Gets each finished interval, on the resolver's thread; takes a reference to keep it. */
	void (*deliver)(void *context, struct interval *interval);
	void *context;
	/* NULL for live_source_new() of `kernel`, which serves nothing else. */
	struct task_source *source;
	/* Whether to read processes' command lines and users. */
	bool commands;
	/* Each function has one location, with no offset and so no line. That makes far fewer
	 * cells. */
	bool functions_only;
	/* Whether runtimes' memory may be read, for the names of their programs' functions. */
	bool runtimes;
	/* With that, for the runtimes that need it. May be NULL. */
	struct instant_source *instants;
	/* Is told how much of the stack samples should copy. May be NULL. */
	struct stack_sizes *stack_sizes;
	struct totals_options totals;
};

struct resolver;

/* Before sampling begins: has enough of the stack copied from the start, if one of the target's
 * processes or the program of its command, which may be NULL, is a runtime that needs it. */
void resolver_foresee_runtimes(const struct kernel *kernel, const struct target *target,
			       const char *program, struct stack_sizes *sizes);

struct resolver *resolver_new(const struct resolver_options *options);
void resolver_free(struct resolver *resolver);

struct wait_request {
	/* The share of one CPU that polling may take; 0 for the default. */
	double budget;
	/* Only the user's own tasks are sampled. */
	bool unprivileged;
};

/* From any one thread: collects waits from the next interval on. Fails if the kernel can't tell
 * them. */
bool resolver_collect_waits(struct resolver *resolver, struct wait_request request,
			    struct error *err);
/* After the last record: stops polling. */
void resolver_end_waits(struct resolver *resolver);
/* Takes the next record of the queue. All calls come from one thread, which `app` runs. */
void resolver_take(struct resolver *resolver, const struct record *record);
