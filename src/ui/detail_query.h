/* The hottest line of a function's row, or the hottest function of any other row; and whose it is.
 */
#pragma once

#include "pane.h"

struct detail_query {
	struct query_job base;
	uint64_t identity; /* of the row */
	char *event;
	/* Once it is done. Each may be NULL. `text` is like `hash.c:70 75%`. */
	char *text, *function, *module;
	struct row_detail found;
	/* The end of the span in which the process was found; 0 until then. */
	uint64_t process_ns;
};

/* A job for a row of a load. `earlier` is NULL, or a finished one for the same row. */
struct detail_query *detail_query_new(const struct view_load *load, size_t row,
				      const struct detail_query *earlier);
