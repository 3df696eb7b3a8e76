/* A row's numbers in plain words. */
#pragma once

#include "samptop/query/report.h"

/* One line on one cell: `CPI 4.60 (4.3-4.9) = 1.4G cycles / 310M instructions, in the same
 * slices`. The caller frees it. */
char *explain_cell(const struct report *report, size_t row, const struct column *column);
/* Appends paragraphs, not wrapped: samples times the SAV, the share of time watched, the
 * intervals, each ratio with its numbers filled in, and what to try next. */
void explain_row(const struct report *report, size_t row, struct strlist *paragraphs);
