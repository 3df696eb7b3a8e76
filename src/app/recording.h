/* A recording: what `record` does, and `report` before it reports. */
#pragma once

#include "options.h"

struct recording_outcome {
	/* Unless it is NULL, gets the names of the results. */
	struct strlist *saved;
	/* A signal asked samptop to stop. */
	bool interrupted;
};

/* Samples as the options say, into the file `output` or, if that is NULL, the activity's next
 * result. Returns the exit status. */
int recording_run(struct options *options, const char *output, struct recording_outcome *outcome,
		  struct error *err);
