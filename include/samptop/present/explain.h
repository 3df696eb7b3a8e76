/* A row's numbers in plain words. */
#pragma once

#include "samptop/query/report.h"

/* One line on one cell: `CPI 4.60 (4.3-4.9) = 1.4G cycles / 310M instructions, in the same
 * slices`. The caller frees it. */
char *explain_cell(const struct report *report, size_t row, const struct column *column);

/* Sentences with which a front end says how to go on, in its own terms. Any may be NULL. */
struct explain_hints {
	/* To see the functions of a row that is none. */
	const char *open_row;
	/* To see a function's lines and callers. */
	const char *open_function;
	/* To charge kernel time to the user's functions. */
	const char *charge_kernel;
	/* To get more samples. */
	const char *lengthen_window;
};

/* Appends paragraphs, not wrapped: samples times the SAV, the share of time watched, the bounds,
 * each ratio with its numbers filled in, and what to try next. */
void explain_row(const struct report *report, size_t row, const struct explain_hints *hints,
		 struct strlist *paragraphs);
