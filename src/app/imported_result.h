/* A perf.data, turned into a result in a temporary file. */
#pragma once

#include "options.h"

struct imported_result {
	/* For the caller to close. */
	int fd;
	uint64_t samples, length_ns;
};

/* Shows its progress, and logs what was left out or could not be named. */
bool imported_result_make(struct imported_result *result, const struct options *options,
			  const char *path, struct error *err);
