/* Call paths as rows: each has a function, and its caller's path as its parent. */
#pragma once

#include "internal.h"

/* Zeroed but for `root`, it is ready. */
struct paths {
	/* The parent of the outermost frames, plus one; or 0. */
	uint32_t root;
	VEC(uint32_t) pending;
};

/* The row of a sample's call path, or without a stack of its function alone. Adds the rows on the
 * way, each after its parent. */
uint32_t paths_find(struct paths *paths, struct naming *naming, const struct sample *sample);
void paths_deinit(struct paths *paths);
