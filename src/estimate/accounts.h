/* What the kernel's totals make of a cell's estimate. */
#pragma once

#include "lane_channels.h"
#include "samptop/estimate/estimator.h"

/* What a query makes of an interval's accounts. */
struct account_view {
	/* Those from this scope on are not split between rows. */
	enum account_scope whole;
	/* The window begins, or ends, with this interval. */
	bool opens, closes;
};

/* How a cell with an account counts in one channel. */
struct accounted_cell {
	const struct account *account;
	/* What its samples stand for, losses allowed for, as a share of all the account's. */
	double share;
	/* The share of the event's samples that the channel takes. */
	double coverage;
	struct account_view view;
};

/* The factor that makes an estimate the cell's part of the total. */
static inline double account_factor(const struct accounted_cell *cell, double estimate)
{
	return cell->share / cell->coverage * (double)cell->account->placed / estimate;
}

/* Amends a tally that was made from the samples alone. */
void account_amend(const struct accounted_cell *cell, double factor, struct tally *tally);

/* Writes the shares of a cell without samples, and returns how many there are. */
size_t account_not_sampled_shares(const struct block *block, const struct interval *interval,
				  const struct cell *cell, const struct lane_channels *lane,
				  struct account_view view, struct channel_share *shares);
