/* A recording: what `record` does, and `report` before it reports. */
#pragma once

#include "options.h"

/* Samples as the options say, into the file `output` or, if that is NULL, the activity's next
 * result. Appends the names of the results to `saved`, unless that is NULL. Returns the exit
 * status. */
int recording_run(struct options *options, const char *output, struct strlist *saved,
		  struct error *err);
