/* What changed between two series of runs, in brief; and whether that is a regression. */
#pragma once

#include "samptop/base/strings.h"
#include "samptop/query/repeats.h"

/* Appends the totals, then at most `limit` rows whose change matters, in `width` columns. */
void changes_describe(const struct repeats *repeats, size_t limit, int width,
		      struct strlist *lines);

enum change_verdict { CHANGE_WITHIN_LIMIT, CHANGE_UNSURE, CHANGE_REGRESSION };

/* A regression is a rise by more than `limit`, a fraction, that is also beyond the noise. */
enum change_verdict change_judge(const struct mean_change *change, double limit);
/* Judges CPU time and elapsed time, and gives the verdict in words, for the caller to free. */
enum change_verdict changes_judge(const struct repeats *repeats, double limit, char **text);
