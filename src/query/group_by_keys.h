/* The usual grouping: a row for each combination of keys. */
#pragma once

#include "scan.h"

/* With `totals`, each function on a cell's stack gets it too, as its callees'. */
void group_by_keys(struct scan *scan, struct timeline *timeline, const struct query *query,
		   struct rows *rows, bool totals);
