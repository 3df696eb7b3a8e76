#include "rotated_totals.h"

#include <math.h>

struct rotated_total {
	/* A process; or for processes that have ended, one account of one interval. */
	uint32_t pid, interval, account;
	uint32_t event;
	double placed, estimated;
};

static bool has_rotated_total(const struct interval *interval, const struct cell *cell)
{
	return cell->samples && cell->account &&
	       cell_account(interval, cell)->scope != ACCOUNT_OPEN &&
	       lane_takes_turns(interval->plan->lanes.items[cell->lane]);
}

static struct rotated_total key_of(const struct block *block, size_t index, const struct cell *cell)
{
	const struct interval *interval = block->intervals[index];
	uint32_t event = block->plan->lanes.items[cell->lane].event;

	if (cell_account(interval, cell)->scope == ACCOUNT_CHILDREN)
		return (struct rotated_total){ 0, (uint32_t)index, cell->account, event };
	return (struct rotated_total){ names_task(interval->names, cell->task)->pid,
				       .event = event };
}

static void add_interval(struct keyset *totals, const struct block *block, size_t index,
			 const struct lane_channels *lanes, const struct corrections *corrections)
{
	const struct interval *interval = block->intervals[index];

	for (size_t i = 0; i < interval->cell_count; i++) {
		const struct cell *cell = &interval->cells[i];
		const struct block_cpu *cpu = block_cpu(block, cell->cpu);

		if (!cpu || !has_rotated_total(interval, cell))
			continue;
		const struct lane_channels *lane =
			lane_channels_get(lanes, block, cpu->kind, cell->lane);

		if (!lane->channels.count)
			continue;
		const struct account *account = cell_account(interval, cell);
		struct rotated_total key = key_of(block, index, cell);
		uint32_t slot = keyset_add(totals, &key, NULL);
		struct rotated_total *total = keyset_item(totals, slot);
		double events =
			(double)cell_events(interval, cell) * interval_loss_factor(interval, cell);

		total->placed += events * (double)account->placed / (double)account->sampled;
		/* The first channel is the event's own. */
		total->estimated += events *
				    corrections_of_cell(corrections, index, i).by_share[0].factor /
				    cpu->channel_coverages[lane->channels.items[0]];
	}
}

void rotated_totals_init(struct keyset *totals, const struct block *block,
			 const struct lane_channels *lanes, const struct corrections *corrections)
{
	keyset_init(totals, offsetof(struct rotated_total, placed), sizeof(struct rotated_total));
	for (size_t i = 0; corrections && block->rotated && i < block->count; i++)
		add_interval(totals, block, i, lanes, corrections);
}

double rotated_totals_factor(const struct keyset *totals, const struct block *block,
			     size_t interval, const struct cell *cell)
{
	if (!totals->count || !has_rotated_total(block->intervals[interval], cell))
		return NAN;
	struct rotated_total key = key_of(block, interval, cell);
	uint32_t slot = keyset_find(totals, &key);
	const struct rotated_total *total = slot == KEYSET_NONE ? NULL : keyset_item(totals, slot);

	return total && total->estimated > 0 ? total->placed / total->estimated : NAN;
}
