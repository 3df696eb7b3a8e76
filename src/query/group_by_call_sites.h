/* The grouping of calls_from_lines(). */
#pragma once

#include "scan.h"

/* `rows` have the dimensions of lines and of inlined functions. */
void group_by_call_sites(struct scan *scan, struct timeline *timeline, const struct query *query,
			 struct rows *rows);
