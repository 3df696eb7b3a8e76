/* Result files: writing one as intervals arrive, and reading one, which is untrusted, as a
 * timeline. samptop-result(5) describes the format. */
#pragma once

#include "samptop/model/timeline.h"

struct result_writer;

/* Takes `fd`, an empty file; `path` is for messages. For one thread at a time. */
struct result_writer *result_writer_new(int fd, const char *path, const struct run *run,
					struct error *err);
/* Writes the interval, and the names and lines that are new. After a failure the intervals
 * before it still read. */
bool result_writer_add(struct result_writer *writer, struct interval *interval, struct error *err);
uint64_t result_writer_bytes(const struct result_writer *writer);
/* Writes the lines that came late, marks the file as whole and frees the writer. */
bool result_writer_finish(struct result_writer *writer, struct error *err);

struct result;

/* Fails unless the file is a result with at least one sound interval. */
struct result *result_open(const char *path, struct error *err);
void result_free(struct result *result);
struct timeline *result_timeline(struct result *result);
/* A warning on the damage met so far, for the caller to free; or NULL. Reading may find more. */
char *result_warning(struct result *result);
