/* The hottest line of a function's row, or the hottest function of any other row. */
#pragma once

#include "pane.h"

struct detail_query {
	struct query_job base;
	uint64_t identity; /* of the row */
	char *event;
	/* Once it is done. Each may be NULL. `text` is like `hash.c:70 75%`. */
	char *text, *function, *module;
	char *story; /* of its waits */
};

/* A job for a row of a load. */
struct detail_query *detail_query_new(const struct view_load *load, size_t row);
