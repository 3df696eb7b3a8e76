/* The recorder: appends intervals to a result in the background and, when asked to, starts a new
 * result at a given age and deletes the oldest. */
#pragma once

#include "options.h"
#include "samptop/symbols/line_worker.h"

struct recorder;

/* Creates the first file. `run` is borrowed, and read from the first interval on. Without `lines`,
 * none are saved. */
struct recorder *recorder_new(const struct options *options, const struct run_info *run,
			      struct line_worker *lines, struct error *err);
/* Lets the new file take the place of the one that --force replaces. Without this call, the
 * recording is thrown away. */
bool recorder_commit(struct recorder *recorder, struct error *err);
/* From one thread. Takes a reference of its own. */
void recorder_add(struct recorder *recorder, struct interval *interval);

struct recorder_progress {
	uint64_t samples, lost, bytes;
	bool failed;
};

struct recorder_progress recorder_progress(struct recorder *recorder);
/* Writes what is left, says what was saved, and frees the recorder. */
bool recorder_finish(struct recorder *recorder, struct error *err);
