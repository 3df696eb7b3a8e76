#include "sieve.h"

enum { MAX_SUMS = 1 << 17 };
/* Functions that pass for each row that is wanted, since some spread over many small rows. */
enum { SPARE = 2 };

struct sifting {
	struct sieve *sieve;
	const struct schema *schema;
	size_t cell_count;
};

static bool count_cells(void *context, struct interval *interval)
{
	((struct sifting *)context)->cell_count += interval->cell_count;
	return true;
}

/* A kernel sample counts for its caller too, whichever of the two it will be charged to. */
static bool add_cells(void *context, struct interval *interval)
{
	const struct sifting *sifting = context;
	const struct origin *origins = interval_origins(interval);
	const struct names *names = interval->names;
	struct binding binding;

	binding_init(&binding, sifting->schema, interval->plan);
	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		uint64_t events = cell->samples * interval->lanes[cell->lane].sav;

		if (binding.events[interval->plan->lanes.items[cell->lane].event] != REFERENCE)
			continue;
		*sieve_sum(sifting->sieve, names, origins[i].function) += events;
		if (cell->caller)
			*sieve_sum(sifting->sieve, names,
				   names_location(names, cell->caller)->function) += events;
	}
	binding_deinit(&binding);
	return true;
}

/* Takes the highest power of two that so many sums reach, and returns how many do. */
static size_t set_threshold(struct sieve *sieve, size_t wanted)
{
	size_t by_leading_zeros[64] = { 0 }, passing = 0;

	for (size_t i = 0; i <= sieve->mask; i++)
		by_leading_zeros[__builtin_clzll(sieve->sums[i] | 1)] += sieve->sums[i] > 0;
	for (size_t zeros = 0; zeros < ARRAY_SIZE(by_leading_zeros); zeros++) {
		if (passing < wanted)
			sieve->threshold = UINT64_C(1) << (63 - zeros);
		*(passing < wanted ? &passing : &sieve->held_back) += by_leading_zeros[zeros];
	}
	return passing;
}

void sieve_init(struct sieve *sieve, const struct schema *schema, struct timeline *timeline,
		struct span span, size_t row_count)
{
	struct sifting sifting = { sieve, schema };
	size_t size = 1, wanted = SPARE * row_count;

	*sieve = (struct sieve){ 0 };
	timeline->ops->each(timeline, span, count_cells, &sifting);
	if (sifting.cell_count < 2 * wanted)
		return;
	while (size < MAX_SUMS && size < sifting.cell_count)
		size *= 2;
	*sieve = (struct sieve){ mem_new(size, sizeof *sieve->sums), size - 1 };
	timeline->ops->each(timeline, span, add_cells, &sifting);
	size_t passing = set_threshold(sieve, wanted);

	if (sieve->held_back < passing)
		sieve_deinit(sieve);
}

void sieve_deinit(struct sieve *sieve)
{
	free(sieve->sums);
	*sieve = (struct sieve){ 0 };
}
