/* Saves the names of one segment: only those that its intervals use, numbered afresh. */
#pragma once

#include "samptop/model/interval.h"
#include "sections.h"

struct names_saver;

/* Takes a reference. */
struct names_saver *names_saver_new(struct names *names, bool withholds_commands);
void names_saver_free(struct names_saver *saver);
/* Whether an interval with these names can still join the segment. */
bool names_saver_takes(const struct names_saver *saver, const struct names *names);

/* A copy of the interval's cells with the saved numbers, for the caller to free. */
struct cell *names_saver_cells(struct names_saver *saver, const struct interval *interval);
/* Writes the bodies of a names frame and a lines frame with all that is new. One that would hold
 * nothing stays untouched. */
void names_saver_flush(struct names_saver *saver, struct body_writer *names_body,
		       struct body_writer *lines_body);
