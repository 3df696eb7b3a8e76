/* A sieve holds back the functions that cannot have one of the busiest rows.
 *
 * A screen shows a few dozen of thousands of rows, and making a row costs far more than counting.
 * So the reference's events are first added up by a hash of the function's name. Such a sum is
 * never less than what any one of its rows has: if it is below the threshold, so are they. */
#pragma once

#include "schema.h"

/* Zeroed, it lets everything pass. */
struct sieve {
	uint64_t *sums;
	size_t mask;
	/* Every row with at least so many events of its own is of a function that passes. */
	uint64_t threshold;
	/* Roughly how many functions do not. */
	size_t held_back;
};

/* Aims at `row_count` rows with room to spare. Stays zeroed if there is little to hold back. */
void sieve_init(struct sieve *sieve, const struct schema *schema, struct timeline *timeline,
		struct span span, size_t row_count);
void sieve_deinit(struct sieve *sieve);

static inline uint64_t *sieve_sum(const struct sieve *sieve, const struct names *names,
				  uint32_t function)
{
	uint64_t hash = names_hashed_string(names, names_function(names, function)->name)->hash;

	return &sieve->sums[hash >> 32 & sieve->mask];
}

static inline bool sieve_passes(const struct sieve *sieve, const struct names *names,
				uint32_t function)
{
	return !sieve->sums || *sieve_sum(sieve, names, function) >= sieve->threshold;
}
