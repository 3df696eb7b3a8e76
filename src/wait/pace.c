#include "pace.h"

#include <math.h>

#define MOST_SAVINGS_NS (50.0 * NS_PER_MS)
/* Savings grow by this part of the share, on top of it. */
#define SAVED_PART 0.2
/* They pay what a round costs beyond so many usual ones. */
#define ODD_ROUND_FACTOR 4
/* The mean is that of about so many rounds. */
#define REMEMBERED_ROUNDS 8

struct pace pace_start(double cpu_share)
{
	return (struct pace){ cpu_share, .savings_ns = MOST_SAVINGS_NS };
}

static double find_period_ns(const struct pace *pace)
{
	return fmax(pace->mean_cost_ns / pace->cpu_share, PACE_BEST_PERIOD_NS);
}

double pace_after_round(struct pace *pace, uint64_t cost_ns)
{
	double usual_ns = pace->cpu_share * find_period_ns(pace);
	double excess_ns = fmax((double)cost_ns - ODD_ROUND_FACTOR * usual_ns, 0);
	double paid_ns = fmin(excess_ns, pace->savings_ns);

	pace->savings_ns =
		fmin(pace->savings_ns - paid_ns + SAVED_PART * usual_ns, MOST_SAVINGS_NS);
	pace->mean_cost_ns += ((double)cost_ns - paid_ns - pace->mean_cost_ns) / REMEMBERED_ROUNDS;
	return find_period_ns(pace);
}
