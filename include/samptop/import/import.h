/* Reads a recording of perf or simpleperf, and sends its records through the resolver. Of this
 * machine it uses only files whose build id is the recorded one. */
#pragma once

#include "samptop/events/registry.h"
#include "samptop/model/timeline.h"

enum import_phase { IMPORT_READING, IMPORT_NAMING };

struct import_progress {
	/* Is called often, with the share of the phase that is done. Returning false makes the
	 * import fail without setting an error. */
	bool (*report)(void *context, enum import_phase phase, double share);
	void *context;
};

/* How finely places in the code are told apart. Each step takes longer. */
enum import_detail { IMPORT_FUNCTIONS, IMPORT_ADDRESSES, IMPORT_LINES };

/* What it points to must outlive the import. */
struct import_options {
	/* A file or folder; `-` for standard input. */
	const char *path;
	/* A folder that stands for the recorded machine's root, or NULL. */
	const char *symfs;
	bool debuginfod;
	enum import_detail detail;
	/* Has the ratios, of which the plan gets those whose events were recorded. May be NULL. */
	struct registry *registry;
	struct import_progress progress;
};

struct import;

/* Whether the file or folder begins like a recording, also of a kind that is refused. */
bool import_recognizes(const char *path);

/* Reads the recording once. Fails unless it has samples that can be read rightly. */
struct import *import_new(const struct import_options *options, struct error *err);
void import_free(struct import *import);
void import_cleanup(struct import **import);

const struct run_info *import_run_info(const struct import *import);
/* Reads it again, once, and visits the intervals. If the visitor ends that, it fails without
 * setting an error. */
bool import_each(struct import *import, interval_visitor *visit, void *context, struct error *err);

/* What was left out, lost to damage or could not be named, a line each. Safe text. The plan has
 * those that were known before import_each(). */
const struct strlist *import_notes(const struct import *import);
