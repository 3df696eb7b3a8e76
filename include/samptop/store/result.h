/* Result files: writing one as intervals arrive, and reading one, which is untrusted, as a
 * timeline. samptop-result(5) describes the format. */
#pragma once

#include "samptop/model/timeline.h"

/* Ends a message that says "Permission denied". */
#define RESULT_PRIVATE_ADVICE                                                                      \
	"; results are private to the user who saved them, who can hand over a copy: install -m 644 FILE /tmp"

enum result_mark {
	/* One of the series that a rotating `record` writes, and may delete: see folder_prune(). */
	RESULT_ROTATING = 1 << 0,
};

struct result_writer;

/* Takes `fd`, an empty file, and closes it also on failure; `path` is its name. For one thread
 * at a time. */
struct result_writer *result_writer_new(int fd, const char *path, const struct run_info *run,
					unsigned marks, struct error *err);
/* Writes the interval, and the names and lines that are new. After a failure the intervals
 * before it still read. */
bool result_writer_add(struct result_writer *writer, struct interval *interval, struct error *err);
uint64_t result_writer_bytes(const struct result_writer *writer);
/* Writes the lines that came late, marks the file as whole and frees the writer, also on failure.
 * If writing failed before the first interval, the file is removed. */
bool result_writer_finish(struct result_writer *writer, struct error *err);

struct result;

/* Fails unless the file is a result with at least one sound interval. */
struct result *result_open(const char *path, struct error *err);
void result_free(struct result *result);
struct timeline *result_timeline(struct result *result);
/* A warning on the damage met so far, for the caller to free; or NULL. Reading may find more. */
char *result_warning(struct result *result);

/* What a list shows of a result. */
struct result_info {
	/* The time of its first interval is `run.start_unix_ns + extent.from_ns`. */
	struct run_info run;
	struct span extent;
	/* Those that were collected under any plan, less the auxiliary ones. */
	struct strlist events;
	uint64_t bytes;
	unsigned marks;
	/* One that is neither was cut short. */
	bool finished, being_written;
};

/* Of a finished result, reads only the two ends. */
bool result_describe(const char *path, struct result_info *info, struct error *err);
void result_info_deinit(struct result_info *info);
