/* The recorder: appends intervals to a result in the background and, when asked to, starts a new
 * result at a given age and deletes the oldest. Nothing is deleted or replaced before a newer
 * result is whole and on disk. */
#pragma once

#include "samptop/model/timeline.h"
#include "samptop/run/notice.h"
#include "samptop/run/sink.h"
#include "samptop/store/folder.h"
#include "samptop/symbols/code_library.h"

/* What it points to must outlive the recorder. */
struct recorder_options {
	/* The file to write, which may exist only with `force`; or NULL for the activity's next. */
	const char *output;
	bool force;
	const char *activity;
	/* A group that may read the activity's new results, or NULL. */
	const gid_t *readers;
	/* The age at which a new result begins, or 0; and how much of such a series stays. */
	uint64_t rotate_ns;
	struct retention keep;
	/* Read from the first interval on. */
	const struct run_info *run;
	/* NULL saves no source lines. */
	struct line_worker *lines;
	/* NULL saves no machine code. */
	struct code_library *code;
	/* Is told what was saved. */
	struct notice_listener listener;
	/* Unless it is NULL, gets each result's name once that is saved. */
	struct strlist *saved;
};

struct recorder;

/* Fails if the result could not be written. */
struct recorder *recorder_new(const struct recorder_options *options, struct error *err);
struct sink recorder_sink(struct recorder *recorder);

struct recorder_progress {
	uint64_t samples, lost, bytes;
	bool failed;
};

struct recorder_progress recorder_progress(struct recorder *recorder);
/* Call it before sampling stops, so that the last moments do not become a result of their own. */
void recorder_expect_end(struct recorder *recorder);
/* Writes what is left, tells the listener what was saved, and frees the recorder. */
bool recorder_finish(struct recorder *recorder, struct error *err);
/* Frees it, and removes the result under way. */
void recorder_discard(struct recorder *recorder);
