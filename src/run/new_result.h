/* A result that is being saved, from the making of its file to the proof that it is on disk. */
#pragma once

#include "samptop/run/output_file.h"
#include "samptop/store/result.h"

/* Zeroed, it holds nothing. */
struct new_result {
	/* As the user would type it: `a0::r0`, or a path. */
	char *name;
	struct output_file file;
	struct result_writer *writer;
	/* Of the intervals that were written. */
	struct span span;
};

/* Makes the file `output` or, if that is NULL, the activity's next. Do so only when the first
 * interval is at hand: then nothing that ends samptop leaves an empty result. */
bool new_result_open(struct new_result *result, const char *activity, const char *output,
		     bool force, struct error *err);
/* Lets a group read it. */
bool new_result_share(struct new_result *result, gid_t group, struct error *err);
/* Instead of any intervals: finds out whether the disk has room. The file is then spoilt. */
bool new_result_probe(struct new_result *result, struct error *err);
/* `run` and `marks` count only the first time. */
bool new_result_add(struct new_result *result, const struct run_info *run, unsigned marks,
		    struct interval *interval, struct error *err);
/* True if `span` is on disk under `name`. `err` has any failure so far, and keeps the first; with
 * one, what is saved is only a part, and has replaced nothing. */
bool new_result_finish(struct new_result *result, struct error *err);
/* Removes the file, unless it was finished with some interval in it. */
void new_result_deinit(struct new_result *result);
