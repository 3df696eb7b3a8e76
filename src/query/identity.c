#include "identity.h"

#include "samptop/base/rng.h"

bool *identity_find_renamed(const struct rows *rows, const struct rows *const *others, size_t count)
{
	const struct string_pool *strings = &rows->strings;
	bool *renamed = mem_new(string_pool_count(strings), sizeof *renamed);

	for (size_t i = 0; i < count; i++)
		for (uint32_t key = 1; others[i] != rows && key < string_pool_count(strings); key++)
			renamed[key] |= !string_pool_has(&others[i]->strings,
							 string_pool_text(strings, key));
	return renamed;
}

uint64_t identity_add(uint64_t hash, const struct rows *rows, unsigned dimension, uint32_t key,
		      const bool *renamed)
{
	uint64_t word = key;

	if (key == KEY_UNKNOWN)
		return hash;
	if (renamed && dimensions[dimension].names_program && renamed[key])
		word = 0;
	else if (dimensions[dimension].text)
		word = rows->strings.hashes.items[key];
	return rng_next(&(struct rng){ (hash + dimension) ^ word });
}

uint64_t *identities_new(const struct rows *rows, const struct call_node *nodes,
			 const bool *renamed)
{
	uint64_t *identities = mem_new(rows_count(rows), sizeof *identities);

	for (uint32_t id = 0; id < rows_count(rows); id++) {
		/* A frame of which nothing is known still makes another path. */
		uint64_t hash = nodes && id ? identities[nodes[id].parent] + 1 : 0;

		each_dimension (dimension, rows->dimensions)
			hash = identity_add(hash, rows, dimension, rows_key(rows, id, dimension),
					    renamed);
		identities[id] = hash;
	}
	return identities;
}
