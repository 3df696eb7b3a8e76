/* How a row's numbers came about, in plain words. */
#pragma once

#include "samptop/query/report.h"

/* One line on one cell: `CPI 4.60 (4.3-4.9) = 1.4G cycles / 310M instructions, in the same
 * slices`. The caller frees it. */
char *explain_cell(const struct report *report, size_t row, const struct column *column);

/* Appends paragraphs, not wrapped, on how a row's numbers came about: samples times the SAV, the
 * share of time watched, the bounds, and each ratio with its numbers filled in. */
void explain_method(const struct report *report, size_t row, struct strlist *paragraphs);
