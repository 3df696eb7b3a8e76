/* Waits in plain words. The caller frees each text. */
#pragma once

#include "samptop/query/report.h"

/* The key columns that the screen splits waits by, beside Reason; and those for wait_story(). */
extern const struct strlist wait_row_columns, wait_story_columns;

/* How long a row waited, and how sure that is. `column` is of `wait` or `wall`. */
char *wait_amount(const struct report *report, size_t row, const struct column *column);
/* What most of the waits in a report with BY_REASON and those columns were, and who held the lock,
 * doing what. NULL without waits. Sorts the report. */
char *wait_story(struct report *report);
/* Appends paragraphs on a row of a report that has waiting time. */
void wait_explain_row(const struct report *report, size_t row, struct strlist *paragraphs);
