#include "weights.h"

#include "memo.h"

void weights_init(struct weights *weights, const struct block *block, struct memo *memo,
		  struct clock_rate *rate)
{
	const struct schema *schema = block->schema;

	*weights = (struct weights){ block };
	weights->portions = mem_new(schema->channels.count, sizeof *weights->portions);
	routes_init(&weights->routes, block);
	if (block->rotated || schema->time_channel != REFERENCE) {
		weights->assay = memo_assay(memo, block, &weights->routes, *rate);
		*rate = weights->assay->rate;
	}
}

void weights_deinit(struct weights *weights)
{
	routes_deinit(&weights->routes);
	free(weights->portions);
}

bool weights_weigh(struct weights *weights, size_t interval, size_t index, struct weighed_cell *out)
{
	const struct block *block = weights->block;
	const struct schema *schema = block->schema;
	const struct assay *assay = weights->assay;
	const struct cell *cell = &block->intervals[interval]->cells[index];
	const struct block_cpu *cpu = block_cpu(block, cell->cpu);

	if (!cpu)
		return false;
	const struct route *route = routes_get(&weights->routes, cpu->kind, cell->lane);
	const struct placed_cell *placed =
		assay ? &assay->cells[assay->first_cells[interval] + index] : NULL;
	double sav = (double)block->intervals[interval]->lanes[cell->lane].sav;
	double loss = block_loss_factor(block, interval, cell->lane);

	for (size_t i = 0; i < route->channels.count; i++) {
		uint32_t channel = route->channels.items[i];
		struct correction correction =
			placed ? assay->corrections[placed->corrections + i] : CORRECTION_NEUTRAL;
		double unit = placed && schema->channels.items[channel].timed
				      ? assay->units[placed->thread]
				      : 1;
		double weight = sav * loss * correction.factor / cpu->channel_shares[channel];
		double estimate = cell->samples * weight * unit;
		struct tally tally = {
			.samples = cell->samples,
			.events = cell->samples * sav * unit,
			.estimate = estimate,
			.counting = estimate * unit *
				    ((weight > 1 ? weight - 1 : 0) + correction.counting),
			.scaling = estimate * unit * correction.scaling,
			.guessed = loss > 1 ? estimate - estimate / loss : 0,
		};

		weights->portions[i] = (struct portion){ channel, tally };
	}
	*out = (struct weighed_cell){ weights->portions, route->channels.count, route->presence };
	return out->portion_count > 0;
}
