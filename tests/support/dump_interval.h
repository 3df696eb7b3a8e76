/* Writes as text all that intervals hold. Equal intervals give equal texts, however their names are
 * numbered and their cells ordered. */
#pragma once

#include "samptop/model/timeline.h"

/* For the caller to free. */
char *dump_cell(const struct names *names, const struct cell *cell);
/* Each appends one text per interval. */
void dump_interval(const struct interval *interval, struct strlist *texts);
void dump_timeline(struct timeline *timeline, struct span span, struct strlist *texts);

void assert_same_texts(const struct strlist *found, const struct strlist *expected);
