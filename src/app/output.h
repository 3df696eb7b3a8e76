/* Where `export` and `report` write: the file of -o, or stdout. */
#pragma once

#include "options.h"
#include "samptop/run/output_file.h"

/* Zeroed, it holds nothing. */
struct output {
	FILE *stream;
	struct output_file file;
};

bool output_is_stdout(const struct options *options);
bool output_open(struct output *output, const struct options *options, struct error *err);
/* Without this, a file is removed again, and one that it was to replace stays. */
bool output_keep(struct output *output, struct error *err);
void output_deinit(struct output *output);
