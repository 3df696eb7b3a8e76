/* A stable sort in linear time, by keys that are numbers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct ranked {
	/* Smaller ones come first. */
	uint64_t key;
	/* The caller's. */
	uint32_t id, place;
};

/* Returns the one of the two arrays that has the items in order. */
struct ranked *radix_sort(struct ranked *items, struct ranked *spare, size_t count);
