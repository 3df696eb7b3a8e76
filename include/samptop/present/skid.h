/* Says when skid makes the numbers of source lines doubtful. A sample of a hardware event that is
 * not precise lands some instructions after its cause: seldom in another function, but often on
 * another line. */
#pragma once

#include "samptop/query/report.h"

/* Starts zeroed. */
struct skid_doubts {
	struct strlist events, ratios;
	bool of_instructions;
};

/* Notes a column that is shown. Does nothing unless the report's rows are lines, or if the column
 * has no kind. */
void skid_doubts_add(struct skid_doubts *doubts, const struct report *report,
		     const struct column *column);
/* Frees the doubts, and returns them as one line for the caller to free; NULL if there are none. */
char *skid_doubts_finish(struct skid_doubts *doubts);
