/* Waits in plain words. The caller frees each text. */
#pragma once

#include "samptop/query/report.h"

/* The key columns that the screen splits waits by, beside Reason; and those for wait_story(). */
extern const struct strlist wait_row_columns, wait_story_columns;

/* What most of the waits in a report with BY_REASON and those columns were, and who held the lock,
 * doing what. NULL without waits. Sorts the report. */
char *wait_story(struct report *report);
/* These append paragraphs on a row of a report that has waiting time: what it means and what to
 * try, and how waits are measured. */
void wait_explain_row(const struct report *report, size_t row, struct strlist *paragraphs);
void wait_explain_method(struct strlist *paragraphs);
