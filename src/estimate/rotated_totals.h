/* Totals of events that take turns. An interval's samples divide those only roughly, since each set
 * sees other code. So a process's estimates are first corrected for that, over the whole block, and
 * then scaled to its total. */
#pragma once

#include "corrections.h"
#include "samptop/base/keyset.h"

/* `corrections` may be NULL. `totals` needs keyset_deinit(). */
void rotated_totals_init(struct keyset *totals, const struct block *block,
			 const struct lane_channels *lanes, const struct corrections *corrections);
/* What a cell's corrected estimate is multiplied by. NAN if it is not a part of such a total. */
double rotated_totals_factor(const struct keyset *totals, const struct block *block,
			     size_t interval, const struct cell *cell);
