/* The usual grouping: a row for each combination of keys. */
#pragma once

#include "scan.h"

/* `totals` is a choice of buckets. Each frame of their cells gets the cell too, as its callees'. */
void group_by_keys(struct scan *scan, struct timeline *timeline, const struct query *query,
		   struct rows *rows, unsigned totals);
