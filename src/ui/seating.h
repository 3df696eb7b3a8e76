/* Keeps rows with equally many samples on the lines that they had. The tail of a live table is
 * mostly such rows, and shuffling them at each refresh is hard to read and costly to send. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/query/report.h"

/* Zeroed, it remembers nothing. */
struct seating {
	/* The rows from number `first` on, by their identities. */
	struct keyset rows;
	size_t first;
};

void seating_remember(struct seating *seating, const struct report *report, size_t first,
		      size_t end);
/* For a report in the order of `samples`. */
void seating_restore(const struct seating *seating, struct report *report,
		     const struct column *samples);
void seating_forget(struct seating *seating);
