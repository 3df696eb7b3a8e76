/* The grouping of calls_report(): a row for each caller or callee of a function. */
#pragma once

#include "samptop/query/calls.h"
#include "scan.h"

/* False if no stack has the function. */
bool group_by_edges(struct scan *scan, struct timeline *timeline, const struct query *query,
		    struct rows *rows, const char *function, const char *module,
		    enum call_direction direction);
