/* What a row's numbers mean, and what to try. */
#pragma once

#include "samptop/query/report.h"

/* Sentences with which a front end says how to go on, in its own terms. Any may be NULL. */
struct meaning_hints {
	/* To see the functions of a row that is none. */
	const char *open_row;
	/* To see a function's lines; the kernel's functions below it; or what it calls. */
	const char *open_function, *open_kernel, *open_callees;
	/* To see what leads to a function of the kernel. */
	const char *find_cause;
	/* To get more samples. */
	const char *lengthen_window;
};

/* The kernel's share of a row's time, from which on it is the first thing to look into. */
enum { KERNEL_HEAVY_PERCENT = 10 };

/* Appends a few paragraphs, not wrapped. */
void meaning_of_row(const struct report *report, size_t row, const struct meaning_hints *hints,
		    struct strlist *paragraphs);
