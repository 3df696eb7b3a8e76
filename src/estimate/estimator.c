#include "samptop/estimate/estimator.h"

#include <math.h>

#include "accounts.h"
#include "corrections.h"
#include "not_read.h"
#include "rotated_totals.h"
#include "samptop/model/waits.h"
#include "wait_shares.h"

struct estimator {
	const atomic_bool *cancelled;
	estimator_visitor *visit;
	void *context;
	struct span_stats *stats;
	struct account_view view;
	bool whole_functions;
	/* The next block follows the last one without a gap. */
	bool follows;
	/* Of the blocks that count cycles; and whether any time was known without it. */
	struct clock_rate rate;
	bool timed_directly;
	struct block block;

	/* While a block's intervals are visited. `corrections` is NULL if none are needed. */
	size_t visited;
	struct lane_channels *lanes;
	struct corrections *corrections;
	struct keyset rotated_totals;
	struct not_read not_read;
	struct channel_share *shares;
	struct cell_estimate estimate;
};

struct estimator *estimator_new(const struct schema *schema, struct span_stats *stats,
				struct row_grain whole, const atomic_bool *cancelled,
				estimator_visitor *visit, void *context)
{
	static const atomic_bool never;
	struct estimator *estimator = mem_new(1, sizeof *estimator);

	*estimator = (struct estimator){ cancelled ? cancelled : &never,
					 visit,
					 context,
					 stats,
					 { whole.accounts },
					 whole.functions };
	estimator->block.schema = schema;
	estimator->shares = mem_new(schema->channels.count, sizeof *estimator->shares);
	return estimator;
}

static void visit_block(struct estimator *estimator, bool more_follow)
{
	struct block *block = &estimator->block;

	if (!block->count)
		return;
	block_prepare(block);
	block_add_stats(block, estimator->stats);
	estimator->lanes = lane_channels_new(block);
	bool cycles = block_counts_cycles(block);

	estimator->timed_directly |= !cycles || block->intervals[0]->accounts.count;
	if (block->rotated || (cycles && plan_has_timer(block->plan)))
		estimator->corrections =
			corrections_new(block, estimator->lanes,
					cycles ? &estimator->rate : &(struct clock_rate){ 0 },
					estimator->cancelled);
	rotated_totals_init(&estimator->rotated_totals, block, estimator->lanes,
			    *estimator->cancelled ? NULL : estimator->corrections);
	/* A row of whole threads or processes has what was not read of them. */
	if (estimator->view.whole == ACCOUNT_SCOPE_COUNT)
		not_read_init(&estimator->not_read, block);
	for (size_t i = 0; i < block->count && !*estimator->cancelled; i++) {
		estimator->visited = i;
		estimator->view.opens = i == 0 && !estimator->follows;
		estimator->view.closes = i == block->count - 1 && !more_follow;
		estimator->visit(estimator->context, block->intervals[i]);
	}
	not_read_deinit(&estimator->not_read);
	keyset_deinit(&estimator->rotated_totals);
	corrections_free(TAKE(estimator->corrections));
	lane_channels_free(estimator->lanes, block);
	block_clear(block);
	estimator->follows = more_follow;
}

void estimator_flush(struct estimator *estimator)
{
	visit_block(estimator, false);
}

void estimator_add(struct estimator *estimator, struct interval *interval)
{
	if (!block_fits(&estimator->block, interval))
		visit_block(estimator, true);
	block_add(&estimator->block, interval);
}

void estimator_finish(struct estimator *estimator)
{
	const struct schema *schema = estimator->block.schema;

	estimator_flush(estimator);
	/* Without one timer sample, cycles cannot be turned into time. */
	bool timeless = estimator->rate.timer_ns == 0 && !estimator->timed_directly;

	for (size_t i = 0; timeless && i < schema->channels.count; i++) {
		struct channel_stats *stats = &estimator->stats->channels[i];

		if (schema->channels.items[i].timed)
			stats->seconds = stats->stack_seconds = 0;
	}
	free(estimator->shares);
	free(estimator);
}

static const struct cell_estimate *
estimate_wait(struct estimator *estimator, const struct interval *interval, const struct cell *cell)
{
	const struct block *block = &estimator->block;
	size_t count = wait_shares_of_wait(block->schema, interval, cell, estimator->shares);

	if (!count || !block->kinds.count)
		return NULL;
	estimator->estimate = (struct cell_estimate){
		estimator->shares, count,
		lane_channels_get(estimator->lanes, block, 0, cell->lane)->watch_bits
	};
	return &estimator->estimate;
}

static const struct cell_estimate *estimate_not_sampled(struct estimator *estimator,
							const struct interval *interval,
							const struct cell *cell)
{
	const struct block *block = &estimator->block;
	const struct block_cpu *cpu = block_cpu(block, cell->cpu);

	if (!block->kinds.count)
		return NULL;
	const struct lane_channels *lane =
		lane_channels_get(estimator->lanes, block, cpu ? cpu->kind : 0, cell->lane);
	size_t count = account_not_sampled_shares(block, interval, cell, lane, estimator->view,
						  estimator->shares);

	count = wait_shares_add_wall(block->schema, interval, estimator->shares, count);
	estimator->estimate = (struct cell_estimate){ estimator->shares, count, lane->watch_bits };
	return count ? &estimator->estimate : NULL;
}

static struct accounted_cell accounted_cell(const struct estimator *estimator,
					    const struct cell *cell, uint32_t channel)
{
	const struct block *block = &estimator->block;
	const struct interval *interval = block->intervals[estimator->visited];
	const struct account *account = cell_account(interval, cell);
	const double *coverages = block->cpus[cell->cpu].channel_coverages;
	double all = coverages[block->events[block->plan->lanes.items[cell->lane].event]];
	double events = (double)cell_events(interval, cell) * interval_loss_factor(interval, cell);

	return (struct accounted_cell){ account, events / (double)account->sampled,
					all > coverages[channel] ? coverages[channel] / all : 1,
					estimator->view };
}

const struct cell_estimate *estimator_cell(struct estimator *estimator, size_t index)
{
	const struct block *block = &estimator->block;
	const struct interval *interval = block->intervals[estimator->visited];
	const struct cell *cell = &interval->cells[index];
	const struct block_cpu *cpu = block_cpu(block, cell->cpu);

	if (plan_lane_is_wait(interval->plan, cell->lane))
		return estimate_wait(estimator, interval, cell);
	if (!cell->samples)
		return cell->account ? estimate_not_sampled(estimator, interval, cell) : NULL;
	if (!cpu)
		return NULL;
	const struct account *account = cell->account ? cell_account(interval, cell) : NULL;
	const struct lane_channels *lane =
		lane_channels_get(estimator->lanes, block, cpu->kind, cell->lane);
	struct cell_corrections corrections = { .ns_per_cycle = 1 };
	double sav = cell_sav(interval, cell), events = (double)cell_events(interval, cell);
	double loss = block_loss_factor(block, estimator->visited, cell);
	double not_read = not_read_share(&estimator->not_read, interval, cell);
	double rotated =
		rotated_totals_factor(&estimator->rotated_totals, block, estimator->visited, cell);

	if (estimator->corrections)
		corrections =
			corrections_of_cell(estimator->corrections, estimator->visited, index);
	for (size_t i = 0; i < lane->channels.count; i++) {
		uint32_t channel = lane->channels.items[i];
		struct correction correction =
			corrections.by_share ? corrections.by_share[i] : CORRECTION_NEUTRAL;
		bool timed = block->schema->channels.items[channel].timed;
		bool accounted = account && (timed || !account->converts);
		double unit = timed ? corrections.ns_per_cycle : 1;

		if (accounted && account->converts && account->placed)
			unit = (double)account->placed / (double)account->sampled;
		double per_sample =
			sav * loss * correction.factor / cpu->channel_coverages[channel];
		double estimate = cell->samples * per_sample * unit;
		double chance = fmax(per_sample * cell_unevenness(cell) - 1, 0);

		if (estimator->whole_functions && !cell->caller && !cell->stack)
			chance *= 1 - correction.steadiness;
		struct tally tally = {
			.samples = cell->samples,
			.events = events * unit,
			.estimate = estimate,
			.counting = estimate * unit * (chance + correction.counting),
			.scaling = estimate * unit * correction.scaling,
			.guessed = loss > 1 ? estimate - estimate / loss : 0,
		};

		/* The counters tell what all ended tasks together left unfinished. */
		if (cell->unfinished && estimator->view.whole == ACCOUNT_CHILDREN)
			tally.guessed -= estimate / loss * cell->unfinished / events;
		if (accounted && estimate > 0) {
			struct accounted_cell part = accounted_cell(estimator, cell, channel);

			account_amend(&part,
				      isnan(rotated)
					      ? account_factor(&part, estimate / correction.factor)
					      : rotated,
				      &tally);
		}
		tally.may_lack += (float)(tally.estimate * not_read);
		estimator->shares[i] = (struct channel_share){ channel, tally };
	}
	size_t count = wait_shares_add_wall(block->schema, interval, estimator->shares,
					    lane->channels.count);

	estimator->estimate = (struct cell_estimate){ estimator->shares, count, lane->watch_bits };
	return lane->channels.count ? &estimator->estimate : NULL;
}
