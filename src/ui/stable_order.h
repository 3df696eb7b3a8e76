/* Keeps rows with equally many samples on the lines that they had. The tail of a live table is
 * mostly such rows, and shuffling them at each refresh is hard to read and costly to send. */
#pragma once

#include "samptop/base/keyset.h"
#include "samptop/query/report.h"

/* Zeroed, it remembers nothing. */
struct stable_order {
	/* The rows from number `first` on, by their identities. */
	struct keyset rows;
	size_t first;
};

void stable_order_remember(struct stable_order *stable_order, const struct report *report,
			   size_t first, size_t end);
/* For a report in the order of `samples`. */
void stable_order_restore(const struct stable_order *stable_order, struct report *report,
			  const struct column *samples);
void stable_order_forget(struct stable_order *stable_order);
