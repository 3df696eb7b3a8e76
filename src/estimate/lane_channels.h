/* The channels that each lane's samples count for, on each kind of core of a block. */
#pragma once

#include "block.h"

struct lane_channels {
	VEC(uint32_t) channels;
	uint32_t *watch_bits;
};

/* An array for lane_channels_get(). */
struct lane_channels *lane_channels_new(const struct block *block);
void lane_channels_free(struct lane_channels *lanes, const struct block *block);

static inline const struct lane_channels *lane_channels_get(const struct lane_channels *lanes,
							    const struct block *block,
							    uint32_t kind, unsigned lane)
{
	return &lanes[kind * block->plan->lanes.count + lane];
}
