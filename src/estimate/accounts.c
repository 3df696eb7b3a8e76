#include "accounts.h"

#include <math.h>

static double total_variance(const struct account *account, struct account_view view)
{
	double own = (double)account->doubt;
	double start = view.opens ? (double)account->start_doubt : 0;
	double end = view.closes ? (double)account->end_doubt : 0;

	return own * own + start * start + end * end;
}

void account_amend(const struct accounted_cell *cell, double factor, struct tally *tally)
{
	const struct account *account = cell->account;
	double share = cell->share / cell->coverage;

	if (account->scope == ACCOUNT_OPEN) {
		tally->may_lack = (float)(share * (double)account->doubt);
		return;
	}
	tally->estimate *= factor;
	tally->counting *= factor * factor;
	tally->scaling *= factor * factor;
	if (account->scope < cell->view.whole) {
		tally->guessed *= factor;
		tally->may_lack = (float)(share * (double)account->not_sampled);
		return;
	}
	tally->counting = tally->counting * (1 - cell->coverage) +
			  share * total_variance(account, cell->view);
	tally->scaling *= cell->coverage < 1;
	tally->guessed = 0;
}

static struct tally not_sampled_tally(const struct account *account, double sav,
				      struct account_view view)
{
	double amount = (double)account->not_sampled;
	struct tally tally = { .estimate = amount, .not_sampled = (float)amount };

	if (account->scope == ACCOUNT_OPEN) {
		tally.counting = amount * (sav - 1);
		tally.may_lack = (float)account->doubt;
	} else if (!account->not_sampled) {
		tally.may_lack = account->scope < view.whole ? (float)account->doubt : 0;
	} else if (account->scope < view.whole) {
		/* It is what the samples leave of the total, and so as unsure as they are. */
		double samples = fmax((double)account->sampled / sav, 1);

		tally.counting =
			total_variance(account, view) + pow((double)account->placed, 2) / samples;
	} else if (!account->sampled) {
		tally.counting = total_variance(account, view);
	}
	return tally;
}

size_t account_not_sampled_shares(const struct block *block, const struct interval *interval,
				  const struct cell *cell, const struct lane_channels *lane,
				  struct account_view view, struct channel_share *shares)
{
	const struct account *account = cell_account(interval, cell);
	const struct schema *schema = block->schema;
	int event = block->events[block->plan->lanes.items[cell->lane].event];
	double sav = account->converts && account->scope == ACCOUNT_OPEN
			     ? 1
			     : fmax((double)interval->lanes[cell->lane].sav, 1);
	struct tally tally = not_sampled_tally(account, sav, view);
	size_t count = 0;

	/* It is of all sets, whichever its lane is in. */
	for (uint32_t channel = 0; channel < schema->channels.count; channel++) {
		bool converts = schema->channels.items[channel].timed && block_counts_cycles(block);

		if (block_channel_event(block, channel) == event && converts == account->converts &&
		    watch_bits_of(lane->watch_bits, channel) & WATCH_COLLECTED)
			shares[count++] = (struct channel_share){ channel, tally };
	}
	return count;
}
