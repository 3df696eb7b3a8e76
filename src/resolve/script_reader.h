/* Reads of a runtime what cannot wait for the resolver: the frames that it keeps off the native
 * stack, at instant samples and of blocked threads, and who holds its locks. */
#pragma once

#include "samptop/model/instant_source.h"
#include "samptop/resolve/task_source.h"
#include "samptop/runtimes/runtime.h"
#include "samptop/wait/look.h"

struct script_reader;
/* One process's entry. Its functions are for the resolver's thread. */
struct script_watch;

/* An instant sample of a watched process. */
struct script_sample {
	struct record_sample *record;
	uint64_t serial; /* of the watch */
	/* From script_stack_copy(); NULL if the frames could not be read. */
	struct script_stack *frames;
};

struct script_samples {
	struct script_sample *items;
	size_t count, capacity;
};

/* Both must outlive it. Without `instants`, nothing is sampled. */
struct script_reader *script_reader_new(struct task_source *source,
					struct instant_source *instants);
/* After all its watches have ended. */
void script_reader_free(struct script_reader *reader);
/* With `release_idle`, processes that have long had no sample cease to be sampled. */
void script_reader_begin_interval(struct script_reader *reader, const struct interval *interval,
				  bool release_idle);
/* Moves the samples up to a time into an empty list. */
void script_reader_take(struct script_reader *reader, uint64_t until_ns,
			struct script_samples *samples);
void script_samples_deinit(struct script_samples *samples);

/* For the poller of waits. */
struct look_helper script_reader_helper(struct script_reader *reader);

/* Takes the runtime and its memory, since other threads call it from now on. */
struct script_watch *script_watch_new(struct script_reader *reader, uint32_t pid,
				      struct runtime *runtime, struct process_memory *memory);
/* Does not wait for those calls, which hang if the process does. Accepts NULL. */
void script_watch_free(struct script_watch *watch);
/* Whether the sample is of this watch, which may be NULL, and not of an earlier one of its pid. */
bool script_watch_took(const struct script_watch *watch, const struct script_sample *sample);
/* The frames that were read for the look at that time, for the caller to free; or NULL. Drops those
 * of earlier looks. `watch` may be NULL. */
struct script_stack *script_watch_take_blocked(struct script_watch *watch, uint32_t tid,
					       uint64_t time_ns);
/* Has instant samples taken from now on, and returns whether they were at `time_ns`. */
bool script_watch_sample(struct script_watch *watch, uint64_t time_ns);
