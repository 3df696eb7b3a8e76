/* The forms that a perf.data has: a file, the stream of pipe mode, or a folder of files. */
#pragma once

#include "recording.h"
#include "samptop/import/import.h"

enum { MAX_FOLDER_FILES = 1024 };

/* Whether the file or folder begins like one, of any version or byte order. */
bool perf_file_recognize(const char *path);
/* Surveys all that can be read. `-` is standard input. Errors read on from the file's name. */
bool perf_file_read(struct recording *recording, const char *path,
		    const struct import_progress *progress, struct error *err);
