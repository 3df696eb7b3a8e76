/* What cells add to the channels of waiting and of elapsed time. */
#pragma once

#include "samptop/estimate/estimator.h"

/* Each writes to `shares`, which has room for every channel, and returns how many it then has. */
size_t wait_shares_of_wait(const struct schema *schema, const struct interval *interval,
			   const struct cell *cell, struct channel_share *shares);
/* For any other cell, which has `count` shares so far: its running time is elapsed time too. */
size_t wait_shares_add_wall(const struct schema *schema, const struct interval *interval,
			    struct channel_share *shares, size_t count);
