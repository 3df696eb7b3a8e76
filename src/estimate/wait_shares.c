#include "wait_shares.h"

#include "samptop/model/waits.h"

size_t wait_shares_of_wait(const struct schema *schema, const struct interval *interval,
			   const struct cell *cell, struct channel_share *shares)
{
	const struct wait_channels *channels = &schema->waits;
	uint32_t flags = names_detail(interval->names, cell->detail)->flags;
	double ns = (double)cell_events(interval, cell);
	struct tally tally = { .samples = cell->samples, .events = ns, .estimate = ns };

	if (!schema->has_waits)
		return 0;
	/* The kernel's totals are exact, but polls divide them by chance. */
	if (!(flags & DETAIL_EXACT) && cell->samples)
		tally.counting = ns * ns / cell->samples;
	shares[0] = (struct channel_share){ channels->wait, tally };
	shares[1] = (struct channel_share){ channels->wall, tally };
	shares[2] = (struct channel_share){ flags & DETAIL_QUEUED ? channels->queued
								  : channels->blocked,
					    tally };
	return 3;
}

size_t wait_shares_add_wall(const struct schema *schema, const struct interval *interval,
			    struct channel_share *shares, size_t count)
{
	if (!schema->has_waits || !plan_has_waits(interval->plan))
		return count;
	for (size_t i = 0; i < count; i++) {
		if (shares[i].channel == schema->time_channel) {
			shares[count] =
				(struct channel_share){ schema->waits.wall, shares[i].tally };
			return count + 1;
		}
	}
	return count;
}
