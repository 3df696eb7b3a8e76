/* Routes: the channels that each lane's samples count for, on each kind of core of a block. */
#pragma once

#include "block.h"

/* A presence is two bits per channel. The first says that the channel was being collected where
 * and when a sample was taken, the second that it had a counter at that moment. */
static inline size_t presence_words(const struct schema *schema)
{
	return (schema->channels.count + 31) / 32;
}

enum presence_bit { PRESENCE_COLLECTED = 1, PRESENCE_WATCHED = 2 };

static inline unsigned presence_bits(const uint64_t *presence, size_t channel)
{
	return presence[channel / 32] >> channel % 32 * 2 & 3;
}

struct route {
	VEC(uint32_t) channels;
	uint64_t *presence;
};

struct routes {
	/* [kind][lane] */
	struct route *items;
	size_t count, lane_count;
};

void routes_init(struct routes *routes, const struct block *block);
void routes_deinit(struct routes *routes);

static inline const struct route *routes_get(const struct routes *routes, uint32_t kind,
					     unsigned lane)
{
	return &routes->items[kind * routes->lane_count + lane];
}
